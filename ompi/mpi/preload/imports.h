/* The functions that a loaded library takes from others. `inside` is any address in that library.
 */
#pragma once

#include <stdbool.h>

bool imports(const void* inside, const char* name);
/* Makes that library alone call `replacement` instead. Returns whether it will. */
bool redirect_import(const void* inside, const char* name, void* replacement);
