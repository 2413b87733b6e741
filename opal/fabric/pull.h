// A long accumulate whose target reads the operands through the kernel. Between cores that share no
// cache, that beats a relay, whose slots must travel both ways.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "opal/fabric/errand.h"
#include "opal/fabric/single_copy.h"

namespace sluice {

// In memory that both map. All zeros is idle. It serves one origin at a time.
class Pull {
 public:
  // Long, since a call into the kernel costs as much as copying 50 KiB.
  static constexpr uint64_t kPieceBytes = uint64_t{1024} * 1024;
  using Scratch = std::array<std::byte, kPieceBytes>;

  // For the origin. Stops early once the target has done nothing for `patience`, or the kernel has
  // refused it. Returns how many of the first bytes are applied, or nothing if the target has
  // ended.
  std::optional<uint64_t> offer(const ProcessKey& target, const Errand& errand, Bytes operands,
                                Patience patience);

  // For any thread of the target; only one at a time uses `scratch`. Returns whether it took a
  // piece.
  bool serve(Scratch& scratch) {
    uint32_t seen = step_.load(std::memory_order_relaxed);
    if (!offered(seen) || !step_.compare_exchange_strong(seen, seen + 1)) return false;
    step_ = apply_piece(scratch) && applied_ < bytes_ ? seen + 2 : kEnded;
    return true;
  }

 private:
  // Between these two, steps count up: odd while a piece is offered, and even while it is taken.
  static constexpr uint32_t kWithdrawn = 0;
  static constexpr uint32_t kEnded = UINT32_MAX - 1;
  static bool offered(uint32_t step) { return step % 2 == 1; }

  bool apply_piece(Scratch& scratch);

  // The target uses these only while a piece is taken, and the origin only while none can be.
  Errand errand_;
  ProcessKey origin_;
  uint64_t operands_;
  uint64_t bytes_;
  uint64_t applied_;

  std::atomic<uint32_t> step_;
};

}  // namespace sluice
