// Where the bytes of a datatype lie: strided runs, repeated by loops.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace sluice {

// `blocks` blocks of `block` bytes each, `stride` apart.
struct Run {
  int64_t offset = 0;
  uint64_t block = 0;
  uint64_t blocks = 1;
  int64_t stride = 0;

  uint64_t bytes() const { return block * blocks; }
  // Becomes `times` copies of itself, `apart` apart, if one run can say that.
  bool repeat(uint64_t times, int64_t apart);
};

// From the lowest byte to just past the highest. Wide enough that no sum overflows.
struct Span {
  __int128_t low = 0;
  __int128_t high = 0;

  // Grows to cover `times` copies of itself, `apart` apart.
  Span repeated(uint64_t times, int64_t apart) const {
    const __int128_t reach = static_cast<__int128_t>(times - 1) * apart;
    return reach < 0 ? Span{low + reach, high} : Span{low, high + reach};
  }
};

class Layout {
 public:
  static constexpr size_t kMaxDepth = 48;

  // With `body` zero, a run. Otherwise a loop that repeats the next `body` steps `run.blocks`
  // times, `run.stride` apart.
  struct Step {
    Run run;
    size_t body = 0;
  };

  // Built in type-map order. Empty runs and loops are dropped, and adjacent ones merged.
  explicit Layout(int64_t extent) : extent_(extent) {}
  static Layout contiguous(uint64_t bytes);
  void add(Run run);
  void begin_loop(uint64_t times, int64_t apart);
  void end_loop();

  std::span<const Step> steps() const { return steps_; }
  int64_t extent() const { return extent_; }
  uint64_t bytes() const { return whole_.bytes; }
  Span span() const { return whole_.span; }
  // No block is shorter, of one copy of the layout.
  uint64_t shortest_block() const;
  // Divides the length of every block.
  uint64_t granule() const { return granule_; }

 private:
  struct Totals {
    uint64_t bytes = 0;
    Span span;

    void include(uint64_t more, Span where);
  };
  struct OpenLoop {
    size_t step;
    Totals before;
  };

  bool merge(const Run& run);

  std::vector<Step> steps_;
  std::vector<OpenLoop> open_;
  size_t first_mergeable_ = 0;
  int64_t extent_;
  Totals whole_;  // of the innermost open loop's body while there is one
  uint64_t granule_ = 0;
};

// `count` copies of a layout, each an extent after the last.
struct Shape {
  const Layout* layout = nullptr;
  uint64_t count = 0;

  uint64_t bytes() const { return count == 0 ? 0 : count * layout->bytes(); }
  Span span() const { return layout->span().repeated(count, layout->extent()); }
};

}  // namespace sluice
