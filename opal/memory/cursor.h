// Walks a shape in type-map order, in pieces of the caller's choosing.
#pragma once

#include <array>

#include "opal/base/values.h"
#include "opal/memory/layout.h"

namespace sluice {

class Cursor {
 public:
  explicit Cursor(Shape shape);
  explicit Cursor(uint64_t contiguous_bytes) : run_{0, contiguous_bytes} {}

  // The next piece, whole: the rest of a block that was cut, or else the rest of the run.
  Run peek() const {
    if (within_ == 0) return run_;
    return {run_.offset + static_cast<int64_t>(within_), run_.block - within_};
  }

  // Up to `most` bytes of the next piece, cutting a block only when not even one fits.
  // The caller never takes more than the shape holds.
  Run take(uint64_t most);
  void skip(uint64_t bytes);

  void gather(const std::byte* base, std::byte* packed, uint64_t bytes);
  void scatter(std::byte* base, const std::byte* packed, uint64_t bytes);

 private:
  struct Frame {
    size_t first;
    size_t end;
    uint64_t rounds_left;
    int64_t apart;
    int64_t shift;
  };

  void next_run();

  Run run_;
  uint64_t within_ = 0;  // bytes already taken of the run's first block
  std::span<const Layout::Step> steps_;
  size_t step_ = 0;
  size_t depth_ = 0;
  std::array<Frame, Layout::kMaxDepth + 1> frames_;
};

// Calls `visit(block's address, bytes before it in the run)` for each block.
template <class Byte, class Visit>
[[gnu::always_inline]] inline void for_each_block(Byte* base, Run run, Visit visit) {
  Byte* block = displaced(base, run.offset);
  for (uint64_t done = 0, all = run.bytes(); done < all; done += run.block) {
    visit(block, done);
    block = displaced(block, run.stride);
  }
}

void scatter_run(std::byte* base, Run run, const std::byte* packed);

}  // namespace sluice
