#include "opal/base/biased_lock.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "opal/base/failure.h"

namespace sluice {
namespace {

std::atomic<bool> is_registered{false};

long membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0); }

[[noreturn]] void fail_without_membarrier() {
  fail(Cause::kSystem,
       "the assist thread needs the system call membarrier; without it, set "
       "osc_sluice_progress_thread to false");
}

}  // namespace

void BiasedLock::require_support() {
  const long commands = membarrier(MEMBARRIER_CMD_QUERY);
  if (commands < 0 || !(commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED)) fail_without_membarrier();
}

// A failure shows in publish_claims().
void BiasedLock::prepare() {
  membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
  is_registered = true;
}

bool BiasedLock::prepared() { return is_registered; }

void BiasedLock::publish_claims() {
  if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0) fail_without_membarrier();
}

}  // namespace sluice
