#include "opal/base/mutex.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

namespace sluice {

bool Mutex::spin() {
  constexpr int kSpins = 400;
  for (int spin = 0; spin < kSpins; ++spin) {
    if (!busy() && try_lock()) return true;
    spin_hint();
  }
  return false;
}

void Mutex::contend() {
  constexpr timespec kTimeout{0, 200'000};
  while (!spin()) {
    sleepers_.store(1);
    syscall(SYS_futex, &held_, FUTEX_WAIT, 1, &kTimeout, nullptr, 0);
  }
}

void Mutex::wake() noexcept {
  sleepers_.store(0);
  syscall(SYS_futex, &held_, FUTEX_WAKE, INT32_MAX, nullptr, nullptr, 0);
}

}  // namespace sluice
