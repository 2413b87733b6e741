#include "opal/memory/layout.h"

#include <algorithm>
#include <numeric>

#include "opal/base/failure.h"

namespace sluice {
namespace {

void close_gaps(Run& run) {
  if (run.blocks > 1 && run.stride == static_cast<int64_t>(run.block)) {
    run = {run.offset, run.bytes()};
  }
}

uint64_t checked_product(uint64_t a, uint64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail(Cause::kType, "a datatype holds 2^63 bytes or more");
  }
  return product;
}

}  // namespace

bool Run::repeat(uint64_t times, int64_t apart) {
  if (times == 1) return true;
  if (blocks == 1) {
    stride = apart;
  } else if (static_cast<__int128_t>(blocks) * stride != apart) {
    return false;
  }
  blocks *= times;
  close_gaps(*this);
  return true;
}

void Layout::Totals::include(uint64_t more, Span where) {
  span = bytes == 0 ? where : Span{std::min(span.low, where.low), std::max(span.high, where.high)};
  bytes = checked_product(bytes + more, 1);
  if (span.low < INT64_MIN / 2 || span.high > INT64_MAX / 2) {
    fail(Cause::kType, "a datatype reaches 2^62 bytes or more from its base");
  }
}

Layout Layout::contiguous(uint64_t bytes) {
  Layout layout(static_cast<int64_t>(bytes));
  layout.add({0, bytes});
  return layout;
}

void Layout::add(Run run) {
  const uint64_t bytes = checked_product(run.block, run.blocks);
  if (bytes == 0) return;
  const Span block{run.offset, static_cast<__int128_t>(run.offset) + run.block};
  whole_.include(bytes, block.repeated(run.blocks, run.stride));
  close_gaps(run);
  granule_ = std::gcd(granule_, run.block);
  if (!merge(run)) steps_.push_back({run});
}

bool Layout::merge(const Run& run) {
  if (steps_.size() <= first_mergeable_ || run.blocks != 1) return false;
  Run& last = steps_.back().run;
  const int64_t distance = run.offset - last.offset;
  if (last.blocks == 1 && distance == static_cast<int64_t>(last.block)) {
    last.block += run.block;
    return true;
  }
  if (last.block != run.block) return false;
  if (last.blocks == 1) last.stride = distance;
  if (static_cast<__int128_t>(last.blocks) * last.stride != distance) return false;
  ++last.blocks;
  return true;
}

uint64_t Layout::shortest_block() const {
  uint64_t shortest = UINT64_MAX;
  for (const Step& step : steps_) {
    if (step.body == 0) shortest = std::min(shortest, step.run.block);
  }
  return shortest;
}

void Layout::begin_loop(uint64_t times, int64_t apart) {
  if (open_.size() == kMaxDepth) {
    fail(Cause::kType, "a datatype nests its repetitions more than ", kMaxDepth, " deep");
  }
  open_.push_back({steps_.size(), whole_});
  whole_ = {};
  steps_.push_back({{0, 0, times, apart}});
  first_mergeable_ = steps_.size();
}

void Layout::end_loop() {
  const auto [first, before] = open_.back();
  open_.pop_back();
  const Run loop = steps_[first].run;
  const size_t body = steps_.size() - first - 1;
  const Totals once = whole_;
  whole_ = before;
  if (body == 0 || loop.blocks == 0) {
    steps_.resize(first);
  } else {
    whole_.include(checked_product(once.bytes, loop.blocks),
                   once.span.repeated(loop.blocks, loop.stride));
    if (body == 1 && steps_.back().run.repeat(loop.blocks, loop.stride)) {
      steps_.erase(steps_.end() - 2);
    } else {
      steps_[first].body = body;
    }
  }
  first_mergeable_ = steps_.size();
}

}  // namespace sluice
