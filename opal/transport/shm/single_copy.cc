#include "opal/transport/shm/single_copy.h"

#include <sys/uio.h>
#include <unistd.h>

#include <random>

namespace sluice {

ProcessKey ProcessKey::own() {
  static const uint64_t cookie = uint64_t{std::random_device{}()} << 32 | std::random_device{}();
  return {getpid(), reinterpret_cast<uint64_t>(&cookie), cookie};
}

bool ProcessKey::works() const {
  uint64_t seen = 0;
  return copy(Action::kGet, std::as_writable_bytes(std::span(&seen, 1)), cookie_address) &&
         seen == cookie;
}

// The kernel moves at most 2 GiB a call.
bool ProcessKey::copy(Action action, std::span<std::byte> local, uint64_t address) const {
  const auto call = action == Action::kPut ? process_vm_writev : process_vm_readv;
  while (!local.empty()) {
    const iovec here{local.data(), local.size()};
    const iovec there{reinterpret_cast<void*>(address), local.size()};
    const ssize_t moved = call(static_cast<pid_t>(pid), &here, 1, &there, 1, 0);
    if (moved <= 0) return false;
    local = local.subspan(moved);
    address += moved;
  }
  return true;
}

}  // namespace sluice
