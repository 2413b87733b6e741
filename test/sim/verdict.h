// How a run fails. Ranks are in the middle of calls then, so the process ends without unwinding.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#include "opal/base/failure.h"

namespace sim {

// Names the run in progress, so that it can be replayed.
inline std::string run_title;

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  std::fflush(stdout);
  std::fprintf(stderr, "%s: %s\n", run_title.c_str(), sluice::text(parts...).c_str());
  std::_Exit(1);
}

template <class... Parts>
void require(bool holds, const Parts&... complaint) {
  if (!holds) fail(complaint...);
}

}  // namespace sim
