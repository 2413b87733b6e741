#include "opal/fabric/relay.h"

#include <algorithm>

#include "opal/base/mutex.h"

namespace sluice {

std::optional<uint64_t> Relay::carry(const ProcessKey& target, Action action,
                                     std::span<std::byte> local, uint64_t address,
                                     std::chrono::nanoseconds patience) {
  const auto pieces = static_cast<uint32_t>(round_up(local.size(), kPieceBytes) / kPieceBytes);
  const bool puts = action == Action::kPut;
  address_ = address;
  bytes_ = local.size();
  action_ = action;
  finished_ = 0;

  uint32_t own = 0;  // pieces that this side has copied
  if (puts) {
    for (; own < pieces && (own < kSlots || await(own - kSlots + 1, patience)); ++own) {
      copy_piece(own, local.data(), true);
      offer_ += kOneOffered;
    }
    for (uint32_t due = finished_ + 1; own == pieces && due <= own && await(due, patience); ++due) {
    }
  } else {
    offer_ = std::min(pieces, kSlots) * kOneOffered;
    for (; own < pieces && await(own + 1, patience); ++own) {
      copy_piece(own, local.data(), false);
      if (own + kSlots < pieces) offer_ += kOneOffered;
    }
  }

  const uint32_t moved = taken(offer_.exchange(0));
  if (!target.await(finished_, moved)) return {};
  for (; !puts && own < moved; ++own) copy_piece(own, local.data(), false);
  return std::min(local.size(), moved * kPieceBytes);
}

bool Relay::await(uint32_t pieces, std::chrono::nanoseconds patience) const {
  if (finished_ >= pieces) return true;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (finished_ < pieces) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    spin_hint();
  }
  return true;
}

bool Relay::serve_offered() {
  if (serving_.exchange(true)) return false;
  uint32_t served = 0;
  for (uint64_t seen = offer_; served < kSlots && open(seen);) {
    if (!offer_.compare_exchange_weak(seen, seen + 1)) continue;
    copy_piece(taken(seen), reinterpret_cast<std::byte*>(address_), action_ == Action::kGet);
    finished_.store(taken(seen) + 1, std::memory_order_release);
    ++served;
    seen = offer_;
  }
  serving_.store(false, std::memory_order_release);
  return served > 0;
}

void Relay::copy_piece(uint32_t piece, std::byte* own, bool fills_slot) {
  const uint64_t start = piece * kPieceBytes;
  const uint64_t bytes = std::min(kPieceBytes, bytes_ - start);
  std::byte* slot = slots_[piece % kSlots].data();
  fills_slot ? std::memcpy(slot, own + start, bytes) : std::memcpy(own + start, slot, bytes);
}

}  // namespace sluice
