#include "opal/fabric/single_copy.h"

#include <sys/uio.h>
#include <unistd.h>

#include <random>

namespace sluice {
namespace {

// A peer proves that the PID is ours by reading the cookie from us.
struct Key {
  int64_t pid;
  uint64_t cookie_address;
  uint64_t cookie;
};

class OwnKey final : public Registration {
 public:
  OwnKey() {
    static const uint64_t cookie = uint64_t{std::random_device{}()} << 32 | std::random_device{}();
    key_ = {getpid(), reinterpret_cast<uint64_t>(&cookie), cookie};
  }
  Bytes key() const override { return std::as_bytes(std::span(&key_, 1)); }

 private:
  Key key_{};
};

// The kernel moves at most 2 GiB a call.
bool move_all(decltype(process_vm_readv)* call, int pid, std::span<std::byte> local,
              uint64_t address) {
  while (!local.empty()) {
    const iovec here{local.data(), local.size()};
    const iovec there{reinterpret_cast<void*>(address), local.size()};
    const ssize_t moved = call(pid, &here, 1, &there, 1, 0);
    if (moved <= 0) return false;
    local = local.subspan(moved);
    address += moved;
  }
  return true;
}

}  // namespace

std::unique_ptr<Registration> enroll_single_copy() { return std::make_unique<OwnKey>(); }

std::unique_ptr<SingleCopyKey> SingleCopyKey::unpack(Bytes key) {
  if (key.size() != sizeof(Key)) return nullptr;
  const auto [pid, cookie_address, cookie] = load<Key>(key.data());
  auto peer = std::make_unique<SingleCopyKey>(static_cast<int>(pid));
  uint64_t seen = 0;
  if (!peer->read(std::as_writable_bytes(std::span(&seen, 1)), cookie_address) || seen != cookie) {
    return nullptr;
  }
  return peer;
}

bool SingleCopyKey::read(std::span<std::byte> into, uint64_t address) const {
  return move_all(process_vm_readv, pid_, into, address);
}

bool SingleCopyKey::write(Bytes from, uint64_t address) const {
  return move_all(process_vm_writev, pid_, {const_cast<std::byte*>(from.data()), from.size()},
                  address);
}

}  // namespace sluice
