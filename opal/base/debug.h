// Checks of the engine's invariants, which only a build with SLUICE_DEBUG makes.
#pragma once

#include <cstdio>
#include <cstdlib>

namespace sluice {

#ifdef SLUICE_DEBUG
inline constexpr bool kDebug = true;
#else
inline constexpr bool kDebug = false;
#endif

[[noreturn]] inline void assertion_failed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "sluice: %s:%d: assertion failed: %s\n", file, line, condition);
  std::abort();
}

#define SLUICE_ASSERT(condition)           \
  (!sluice::kDebug || (condition) ? void() \
                                  : sluice::assertion_failed(#condition, __FILE__, __LINE__))

}  // namespace sluice
