#include "opal/transport/shm/single_copy.h"

#include <sys/uio.h>
#include <unistd.h>
#include <random>

namespace sluice {
namespace {

// A PID, and a random word of that process by which a peer makes sure that it has the right one.
struct ProcessId {
  int64_t pid;
  uint64_t cookie_address;
  uint64_t cookie;
};

class OwnKey final : public Registration {
 public:
  Bytes key() const override { return std::as_bytes(std::span(&id_, 1)); }

 private:
  static ProcessId own_id() {
    static const uint64_t cookie = uint64_t{std::random_device{}()} << 32 | std::random_device{}();
    return {getpid(), reinterpret_cast<uint64_t>(&cookie), cookie};
  }

  ProcessId id_ = own_id();
};

class ProcessKey final : public RemoteKey {
 public:
  explicit ProcessKey(int64_t pid) : pid_(static_cast<pid_t>(pid)) {}

  // The kernel moves at most 2 GiB a call.
  bool copy(Action action, std::span<std::byte> local, uint64_t address) const override {
    const auto call = action == Action::kPut ? process_vm_writev : process_vm_readv;
    while (!local.empty()) {
      const iovec here{local.data(), local.size()};
      const iovec there{reinterpret_cast<void*>(address), local.size()};
      const ssize_t moved = call(pid_, &here, 1, &there, 1, 0);
      if (moved <= 0) return false;
      local = local.subspan(moved);
      address += moved;
    }
    return true;
  }

 private:
  pid_t pid_;
};

}  // namespace

std::unique_ptr<Registration> register_for_single_copy() { return std::make_unique<OwnKey>(); }

std::unique_ptr<RemoteKey> unpack_single_copy_key(Bytes key) {
  if (key.size() != sizeof(ProcessId)) return nullptr;
  const auto id = load<ProcessId>(key.data());
  auto unpacked = std::make_unique<ProcessKey>(id.pid);
  uint64_t seen = 0;
  const bool read =
      unpacked->copy(Action::kGet, std::as_writable_bytes(std::span(&seen, 1)), id.cookie_address);
  return read && seen == id.cookie ? std::move(unpacked) : nullptr;
}

}  // namespace sluice
