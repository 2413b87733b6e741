#include "opal/fabric/pull.h"

#include <algorithm>

namespace sluice {

std::optional<uint64_t> Pull::offer(const ProcessKey& target, const Errand& errand, Bytes operands,
                                    Patience patience) {
  errand_ = errand;
  origin_ = ProcessKey::own();
  operands_ = reinterpret_cast<uint64_t>(operands.data());
  bytes_ = operands.size();
  applied_ = 0;
  for (uint32_t seen = step_ = 1; seen != kEnded; seen = step_) {
    if (!offered(seen)) {
      if (!target.await(step_, seen + 1)) return {};
      continue;
    }
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (step_ == seen && std::chrono::steady_clock::now() <= deadline) spin_hint();
    if (step_.compare_exchange_strong(seen, kWithdrawn)) break;
  }
  return applied_;
}

bool Pull::apply_piece(Scratch& scratch) {
  const std::span piece(scratch.data(), std::min(kPieceBytes, bytes_ - applied_));
  if (!origin_.works() || !origin_.copy(Action::kGet, piece, operands_ + applied_)) return false;
  errand_.reduce(applied_, piece);
  applied_ += piece.size();
  return true;
}

}  // namespace sluice
