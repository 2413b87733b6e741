#include "opal/base/biased_lock.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "opal/base/failure.h"
#include "opal/base/limits.h"

namespace sluice {
namespace {

std::atomic<bool> is_registered{false};

long membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0); }

}  // namespace

bool BiasedLock::supported() {
  const long commands = membarrier(MEMBARRIER_CMD_QUERY);
  return commands >= 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

// A failure shows in publish_claims().
void BiasedLock::prepare() {
  membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
  is_registered = true;
}

bool BiasedLock::prepared() { return is_registered; }

void BiasedLock::publish_claims() {
  if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0) return;
  fail(Cause::kSystem, "the system call membarrier has stopped working: ", system_error_text());
}

}  // namespace sluice
