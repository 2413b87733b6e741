#include "opal/fabric/split.h"

namespace sluice {

Split::Units Split::post(const Job& job, Means means) {
  // A short first piece leaves the rest long enough for glibc to copy it past the caches.
  constexpr uint32_t kUnitsOfTrial = 16;
  job_ = job;
  origin_ = ProcessKey::own();
  means_.store(means, std::memory_order_relaxed);
  returned_.store(0, std::memory_order_relaxed);
  refused_.store({}, std::memory_order_relaxed);
  const uint32_t half = std::max(units() / 2, 1U);
  const uint32_t first = means == Means::kMapping ? std::min(half, kUnitsOfTrial) : half;
  untaken_ = {first, units()};
  return {0, first};
}

Split::Units Split::take_front() {
  for (Units seen = untaken_;;) {
    // A target that has finished no piece so far will finish no further one in less time.
    const bool too_slow = returned_ == 0 && seen.end - seen.begin <= seen.begin;
    const bool all = means_ == Means::kMapping && (seen.end == units() || too_slow);
    const uint32_t cut = all ? seen.end : seen.begin + seen.share(2);
    if (untaken_.compare_exchange_weak(seen, {cut, seen.end})) return {seen.begin, cut};
  }
}

Split::Units Split::take_back() {
  for (Units seen = untaken_;;) {
    const uint32_t share = seen.share(means_ == Means::kMapping ? 4 : 2);
    const uint32_t cut = seen.end - std::min(share, kMostUnitsOfHelp);
    if (untaken_.compare_exchange_weak(seen, {seen.begin, cut})) return {cut, seen.end};
  }
}

bool Split::serve_offered(std::span<std::byte> scratch) {
  if (serving_.exchange(true)) return false;
  const Units piece = refused_.load().empty() ? take_back() : Units{};
  if (!piece.empty()) {
    if (!serve_piece(piece, scratch)) refused_ = piece;
    returned_ += piece.end - piece.begin;
  }
  serving_.store(false, std::memory_order_release);
  return !piece.empty();
}

// An accumulate that fails has changed no cell.
bool Split::serve_piece(Units piece, std::span<std::byte> scratch) const {
  const std::span cells =
      part_of({reinterpret_cast<std::byte*>(job_.target_address), job_.local.size()}, piece);
  const auto there = reinterpret_cast<uint64_t>(part_of(job_.local, piece).data());
  const Effect effect = job_.effect;
  if (!origin_.works()) return false;
  if (!effect.atomic()) {
    return origin_.copy(effect.action == Action::kPut ? Action::kGet : Action::kPut, cells, there);
  }
  if (!origin_.copy(Action::kGet, scratch.first(cells.size()), there)) return false;
  kernel_for(effect, cells.size())(cells.data(), scratch.data(), cells.size());
  return true;
}

}  // namespace sluice
