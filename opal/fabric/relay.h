// A long copy through a ring that two processes map: one fills a slot while the other empties the
// one before. Between cores that share a cache, these two copies beat the kernel's one. For an
// accumulate, the target reduces straight from the slots.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "opal/fabric/errand.h"
#include "opal/fabric/single_copy.h"
#include "opal/memory/mapping.h"

namespace sluice {

// All zeros is an idle relay. It serves one origin at a time.
class Relay {
 public:
  static constexpr uint64_t kPieceBytes = uint64_t{32} * 1024;
  static constexpr uint32_t kSlots = 8;

  // For the origin. Stops early once the target has done nothing for `patience`. Returns how many
  // of the first bytes have moved, or nothing if the target has ended.
  std::optional<uint64_t> carry(const ProcessKey& target, const Errand& errand,
                                std::span<std::byte> local, Patience patience);

  // For any thread of the target. Copies at most one ringful, and returns whether it copied.
  bool serve() { return open(offer_.load(std::memory_order_relaxed)) && serve_offered(); }

 private:
  // An offer holds two counts of pieces: those offered, above those that the target has taken.
  static constexpr uint64_t kOneOffered = uint64_t{1} << 32;
  static uint32_t taken(uint64_t offer) { return static_cast<uint32_t>(offer); }
  static bool open(uint64_t offer) { return taken(offer) < offer / kOneOffered; }
  uint32_t pieces() const { return round_up(bytes_, kPieceBytes) / kPieceBytes; }

  bool serve_offered();
  void fill_slots(std::byte* from, Patience patience);
  // Returns how many pieces it has copied out.
  uint32_t empty_slots(std::byte* into, Patience patience);
  bool await(uint32_t count, Patience patience) const;
  void serve_piece(uint32_t piece);
  void copy_piece(uint32_t piece, std::byte* own, bool fills_slot);
  uint64_t bytes_of(uint32_t piece) const {
    return std::min(kPieceBytes, bytes_ - piece * kPieceBytes);
  }

  // Unchanged until all pieces that were taken are finished.
  Errand errand_;
  uint64_t bytes_;

  alignas(kCacheLine) std::atomic<uint64_t> offer_;
  alignas(kCacheLine) std::atomic<uint32_t> finished_;
  alignas(kCacheLine) std::atomic<bool> serving_;  // so that pieces finish in order
  alignas(kCacheLine) std::array<std::array<std::byte, kPieceBytes>, kSlots> slots_;
};

}  // namespace sluice
