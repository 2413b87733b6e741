#include "opal/fabric/single_copy.h"

#include <sys/uio.h>
#include <unistd.h>

#include <random>

namespace sluice {
namespace {

// The kernel moves at most 2 GiB a call.
bool move_all(decltype(process_vm_readv)* call, int64_t pid, std::span<std::byte> local,
              uint64_t address) {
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

}  // namespace

ProcessKey ProcessKey::own() {
  static const uint64_t cookie = uint64_t{std::random_device{}()} << 32 | std::random_device{}();
  return {getpid(), reinterpret_cast<uint64_t>(&cookie), cookie};
}

bool ProcessKey::works() const {
  uint64_t seen = 0;
  return read(std::as_writable_bytes(std::span(&seen, 1)), cookie_address) && seen == cookie;
}

bool ProcessKey::read(std::span<std::byte> into, uint64_t address) const {
  return move_all(process_vm_readv, pid, into, address);
}

bool ProcessKey::write(Bytes from, uint64_t address) const {
  return move_all(process_vm_writev, pid, {const_cast<std::byte*>(from.data()), from.size()},
                  address);
}

}  // namespace sluice
