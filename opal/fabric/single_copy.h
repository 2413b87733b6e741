// Reading and writing another process of this node through the kernel, with one copy.
#pragma once

#include "opal/fabric/fabric.h"

namespace sluice {

// The key to all of this process's memory.
std::unique_ptr<Registration> enroll_single_copy();

class SingleCopyKey final : public RemoteKey {
 public:
  // Null where the kernel forbids it, or the key's PID means another process here.
  static std::unique_ptr<SingleCopyKey> unpack(Bytes key);

  explicit SingleCopyKey(int pid) : pid_(pid) {}

  bool read(std::span<std::byte> into, uint64_t address) const;
  bool write(Bytes from, uint64_t address) const;

 private:
  int pid_;
};

}  // namespace sluice
