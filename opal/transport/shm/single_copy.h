// Reading and writing another process of this node through the kernel, with one copy.
#pragma once

#include <atomic>

#include "opal/reduce/op_kind.h"

namespace sluice {

// The key to all of one process's memory.
struct ProcessKey {
  static ProcessKey own();

  // False where the kernel forbids it, the process has ended, or its PID means another one here.
  bool works() const;
  // A put or a get.
  bool copy(Action action, std::span<std::byte> local, uint64_t address) const;

  int64_t pid;
  uint64_t cookie_address;
  uint64_t cookie;
};

}  // namespace sluice
