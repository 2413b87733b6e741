// Memory that a peer can reach without its owner's CPU.
#pragma once

#include <array>
#include <memory>

#include "opal/base/mutex.h"
#include "opal/base/values.h"

namespace sluice {

// How a peer means to reach the memory.
enum class AccessMethod : uint8_t { kSingleCopy, kRdma };

class Registration {
 public:
  virtual ~Registration() = default;
  virtual Bytes key() const = 0;
};

class Registrar {
 public:
  virtual ~Registrar() = default;
  // Null when the memory cannot be registered. Any thread may call it.
  virtual std::unique_ptr<Registration> register_memory(std::span<std::byte> memory,
                                                        AccessMethod method) = 0;
};

// The owner's answer to a peer that asks for a key. Only as much travels as the peer has room for.
struct RegionInfo {
  static constexpr size_t kHeadBytes = 3 * sizeof(uint64_t);

  // A key that does not fit is cut off, which its length shows.
  void write_to(std::span<std::byte> answer) const;

  uint64_t address = 0;
  uint64_t bytes = 0;
  uint64_t key_bytes = 0;             // zero: use batches
  std::array<std::byte, 1000> key{};  // UCX's grows by some 10 bytes with each adapter
};

// Registering can take seconds. So code that holds a worker's lock only asks for it, and a thread
// that holds no lock does it later. Any thread may call anything.
class LazyRegistration {
 public:
  LazyRegistration(std::span<std::byte> memory, AccessMethod method)
      : memory_(memory), method_(method) {}

  // Does nothing once it is done.
  void run(Registrar& registrar);
  // Ends the registration, or makes sure that none begins. The memory may then be freed.
  void cancel();

  bool done() const { return done_.load(std::memory_order_acquire); }
  // Once it is done. It has no key if registering failed.
  const RegionInfo& info() const { return info_; }
  bool failed() const { return done() && info_.key_bytes == 0; }
  // Null until it is done, and after a failure. Not for one that may be cancelled meanwhile.
  const Registration* get() const { return done() ? registration_.get() : nullptr; }

 private:
  const std::span<std::byte> memory_;
  const AccessMethod method_;
  Mutex mutex_{LockLevel::kRegistration};
  std::atomic<bool> done_{false};
  std::unique_ptr<Registration> registration_;
  RegionInfo info_;
};

}  // namespace sluice
