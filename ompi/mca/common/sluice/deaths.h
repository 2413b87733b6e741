/* Passes the launcher's word of a dead process on to the engine, which runs meanwhile. */
#pragma once

void sluice_listen_for_deaths(void);
/* For the progress loop, where the launcher has to be asked. */
void sluice_ask_about_deaths(void);
/* When this returns, no notice is on its way to the engine. */
void sluice_stop_listening_for_deaths(void);
