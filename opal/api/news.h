// The calls that no component sees, such as receives and collectives, can bring news too. Sluice's
// preloaded libraries see them, and pass that on.
#pragma once

#include "opal/base/news.h"

namespace sluice {

// Returns null, or why some calls would go unseen.
const char* listen_for_news(News& news);
void stop_listening_for_news();

}  // namespace sluice
