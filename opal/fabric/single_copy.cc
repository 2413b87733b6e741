#include "opal/fabric/single_copy.h"

#include <sched.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <random>

#include "opal/base/mutex.h"

namespace sluice {
namespace {

// Without one, errno says why.
std::optional<uint64_t> cookie_found_by(const ProcessKey& key) {
  uint64_t seen = 0;
  if (!key.copy(Action::kGet, std::as_writable_bytes(std::span(&seen, 1)), key.cookie_address)) {
    return {};
  }
  return seen;
}

// A mere refusal, or a kernel short of memory, is no sign of it.
bool has_ended(const ProcessKey& key) {
  const std::optional<uint64_t> found = cookie_found_by(key);
  return found ? *found != key.cookie : errno == ESRCH || errno == EFAULT;
}

}  // namespace

ProcessKey ProcessKey::own() {
  static const uint64_t cookie = uint64_t{std::random_device{}()} << 32 | std::random_device{}();
  return {getpid(), reinterpret_cast<uint64_t>(&cookie), cookie};
}

bool ProcessKey::works() const { return cookie_found_by(*this) == cookie; }

bool ProcessKey::await(const std::atomic<uint32_t>& count, uint32_t goal) const {
  constexpr uint32_t kSpinsPerYield = 1024;
  for (uint32_t spins = 1; count < goal; ++spins) {
    spin_hint();
    if (spins % kSpinsPerYield != 0) continue;
    if (has_ended(*this)) return false;
    sched_yield();
  }
  return true;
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
