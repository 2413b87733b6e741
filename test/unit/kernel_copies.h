// The linker's --wrap lets a test act during the kernel's copies between processes, and refuse
// them.
#pragma once

#include <cerrno>
#include <functional>

namespace sluice {

// A base for fixtures, which ends with the kernel undisturbed again.
struct KernelCopies {
  ~KernelCopies() {
    on_call = nullptr;
    refusal = EPERM;
  }

  // Gets the bytes of each call, and returns whether the kernel allows it.
  static inline std::function<bool(size_t)> on_call;
  static inline int refusal = EPERM;
};

}  // namespace sluice
