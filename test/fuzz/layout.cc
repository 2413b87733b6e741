// The layout builder and its cursor. An input is a type map as Open MPI gives one: runs, and loops
// that end. Its numbers may be anything.
#include "opal/base/failure.h"
#include "opal/memory/cursor.h"
#include "test/fuzz/target.h"

using namespace sluice;

namespace {

// Mostly small, so that runs touch and merge, but also near any power of two.
int64_t take_number(fuzz::Input& input) {
  const auto first = input.take<int8_t>();
  if (first >= -64) return first;
  return static_cast<int64_t>((uint64_t{1} << (first & 63)) + input.take<int8_t>());
}

Layout take_layout(fuzz::Input& input) {
  Layout layout(input.take<int8_t>());
  size_t depth = 0;
  while (!input.empty()) {
    const unsigned what = input.take<uint8_t>() % 3;
    if (what == 0) {
      layout.add({take_number(input), static_cast<uint64_t>(take_number(input)),
                  static_cast<uint64_t>(take_number(input)), take_number(input)});
    } else if (what == 1) {
      const uint64_t times = take_number(input);
      layout.begin_loop(times, take_number(input));
      ++depth;
    } else if (depth > 0) {
      layout.end_loop();
      --depth;
    }
  }
  for (; depth > 0; --depth) layout.end_loop();
  return layout;
}

// The front end checks only the span against the window, so nothing may lie outside it.
void walk(Shape shape, uint64_t most) {
  Cursor cursor(shape);
  const Span span = shape.span();
  uint64_t left = shape.bytes();
  for (int pieces = 0; left > 0 && pieces < 200; ++pieces) {
    const uint64_t wanted = std::min(left, most);
    const Run run = cursor.take(wanted);
    fuzz::require(run.bytes() > 0 && run.bytes() <= wanted, "a piece has the size asked for");
    const Span reach =
        Span{run.offset, __int128_t{run.offset} + run.block}.repeated(run.blocks, run.stride);
    fuzz::require(reach.low >= span.low && reach.high <= span.high, "a piece lies in the span");
    left -= run.bytes();
  }
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Input input(data, size);
  const uint64_t count = 1 + input.take<uint8_t>() % 4;
  const uint64_t most = std::max<uint64_t>(take_number(input), 1);
  try {
    const Layout layout = take_layout(input);
    fuzz::require(layout.steps().size() <= size, "a layout is no longer than its type map");
    if (layout.bytes() <= INT64_MAX / count) walk({&layout, count}, most);
  } catch (const Failure& refusal) {
    fuzz::require(refusal.cause() == Cause::kType, "a refusal blames the datatype");
  }
  return 0;
}
