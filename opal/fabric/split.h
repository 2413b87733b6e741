// A long put, get or accumulate that its two processes work through from both ends. The origin
// takes pieces from the front. A target that polls takes pieces from the back, and reaches the
// origin's buffer through the kernel. One that does not poll is never waited for.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "opal/fabric/single_copy.h"

namespace sluice {

// In memory that both map. All zeros is idle. It serves one origin at a time.
class Split {
 public:
  static constexpr uint64_t kUnitBytes = uint64_t{64} * 1024;
  // The most that helping adds to one poll of the target.
  static constexpr uint32_t kMostUnitsOfHelp = 4;
  using Scratch = std::array<std::byte, kMostUnitsOfHelp * kUnitBytes>;

  struct Job {
    Effect effect;  // an accumulate's element divides a unit, and its origin holds the lock
    std::span<std::byte> local;
    uint64_t target_address;
  };
  // How the origin does its pieces. With a mapping it is several times as quick as the target,
  // which then takes shorter pieces, and no more once it has proved absent or too slow.
  enum class Means : uint8_t { kKernel, kMapping };
  enum class Outcome : uint8_t {
    kDone,
    kRefused,  // done, though the kernel has kept the target out of the origin
    kTargetEnded,
  };

  // For the origin. `do_part(start, bytes)` does its share. Afterwards nobody uses the buffer.
  template <class DoPart>
  Outcome run(const ProcessKey& target, const Job& job, Means means, DoPart do_part) {
    const auto do_piece = [&](Units piece) {
      do_part(piece.begin * kUnitBytes, part_of(job.local, piece).size());
    };
    Units piece = post(job, means);
    for (; !piece.empty(); piece = take_front()) do_piece(piece);
    if (!target.await(returned_, units() - piece.end)) return Outcome::kTargetEnded;
    const Units refused = refused_;
    if (refused.empty()) return Outcome::kDone;
    do_piece(refused);
    return Outcome::kRefused;
  }

  // For any thread of the target; only one at a time uses `scratch`. Returns whether it took a
  // piece.
  bool serve(std::span<std::byte> scratch) {
    return !untaken_.load(std::memory_order_relaxed).empty() && serve_offered(scratch);
  }

 private:
  struct alignas(uint64_t) Units {
    uint32_t begin;
    uint32_t end;

    bool empty() const { return begin == end; }
    // Shares of what is left keep the pieces few, and still let both sides finish together.
    uint32_t share(uint32_t parts) const { return (end - begin + parts - 1) / parts; }
  };
  static_assert(std::atomic<Units>::is_always_lock_free);

  static std::span<std::byte> part_of(std::span<std::byte> whole, Units piece) {
    return whole.first(std::min(whole.size(), piece.end * kUnitBytes))
        .subspan(piece.begin * kUnitBytes);
  }
  uint32_t units() const { return round_up(job_.local.size(), kUnitBytes) / kUnitBytes; }

  // Returns the origin's first piece.
  Units post(const Job& job, Means means);
  Units take_front();
  Units take_back();
  bool serve_offered(std::span<std::byte> scratch);
  bool serve_piece(Units piece, std::span<std::byte> scratch) const;

  std::atomic<Units> untaken_;
  std::atomic<uint32_t> returned_;  // units that the target has finished or been refused
  std::atomic<Units> refused_;      // the target takes no other piece after this one
  std::atomic<bool> serving_;
  std::atomic<Means> means_;  // the target reads it before it holds a piece

  // Unchanged until all pieces that were taken have returned.
  Job job_;
  ProcessKey origin_;
};

}  // namespace sluice
