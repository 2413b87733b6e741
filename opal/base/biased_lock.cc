#include "opal/base/biased_lock.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "opal/base/failure.h"

namespace sluice {
namespace {

void membarrier(int command) {
  if (syscall(SYS_membarrier, command, 0, 0) != 0) {
    fail(Cause::kSystem,
         "the assist thread needs the system call membarrier; without it, set "
         "osc_sluice_progress_thread to false");
  }
}

}  // namespace

void BiasedLock::prepare() { membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED); }

void BiasedLock::publish_claims() { membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED); }

}  // namespace sluice
