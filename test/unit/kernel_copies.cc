#include "test/unit/kernel_copies.h"

#include <sys/uio.h>

namespace {

ssize_t pass_on(decltype(process_vm_readv)* real, pid_t pid, const iovec* here,
                const iovec* there) {
  const auto& on_call = sluice::KernelCopies::on_call;
  if (!on_call || on_call(here->iov_len)) return real(pid, here, 1, there, 1, 0);
  errno = sluice::KernelCopies::refusal;
  return -1;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
decltype(process_vm_readv) __real_process_vm_readv, __real_process_vm_writev;
ssize_t __wrap_process_vm_readv(pid_t pid, const iovec* here, unsigned long, const iovec* there,
                                unsigned long, unsigned long) {
  return pass_on(__real_process_vm_readv, pid, here, there);
}
ssize_t __wrap_process_vm_writev(pid_t pid, const iovec* here, unsigned long, const iovec* there,
                                 unsigned long, unsigned long) {
  return pass_on(__real_process_vm_writev, pid, here, there);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
