// Memory that a peer can reach without its owner's CPU.
#pragma once

#include <array>
#include <memory>

#include "opal/base/values.h"

namespace sluice {

// How a peer means to reach it.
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
  virtual std::unique_ptr<Registration> register_memory(std::span<std::byte> memory, AccessMethod method) = 0;
};

// The owner's answer to a peer that asks for a key. It fits the reply to the smallest batch.
struct RegionInfo {
  uint64_t address = 0;
  uint64_t bytes = 0;
  uint64_t key_bytes = 0;  // zero: use batches
  std::array<std::byte, 184> key{};
};

}  // namespace sluice
