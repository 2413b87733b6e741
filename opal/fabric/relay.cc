#include "opal/fabric/relay.h"

namespace sluice {

std::optional<uint64_t> Relay::carry(const ProcessKey& target, const Errand& errand,
                                     std::span<std::byte> local, Patience patience) {
  errand_ = errand;
  bytes_ = local.size();
  finished_ = 0;
  uint32_t emptied = 0;
  const bool gets = errand.effect.action == Action::kGet;
  if (gets) {
    emptied = empty_slots(local.data(), patience);
  } else {
    fill_slots(local.data(), patience);
  }
  const uint32_t moved = taken(offer_.exchange(0));
  if (!target.await(finished_, moved)) return {};
  for (; gets && emptied < moved; ++emptied) {
    copy_piece(emptied, local.data(), false);
  }
  return std::min(local.size(), moved * kPieceBytes);
}

void Relay::fill_slots(std::byte* from, Patience patience) {
  for (uint32_t piece = 0; piece < pieces(); ++piece) {
    if (piece >= kSlots && !await(piece - kSlots + 1, patience)) return;
    copy_piece(piece, from, true);
    offer_ += kOneOffered;
  }
  for (uint32_t piece = finished_; piece < pieces(); ++piece) {
    if (!await(piece + 1, patience)) return;
  }
}

uint32_t Relay::empty_slots(std::byte* into, Patience patience) {
  offer_ = std::min(pieces(), kSlots) * kOneOffered;
  uint32_t piece = 0;
  for (; piece < pieces() && await(piece + 1, patience); ++piece) {
    copy_piece(piece, into, false);
    if (piece + kSlots < pieces()) offer_ += kOneOffered;
  }
  return piece;
}

bool Relay::await(uint32_t count, Patience patience) const {
  if (finished_ >= count) return true;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (finished_ < count) {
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
    serve_piece(taken(seen));
    finished_.store(taken(seen) + 1, std::memory_order_release);
    ++served;
    seen = offer_;
  }
  serving_.store(false, std::memory_order_release);
  return served > 0;
}

void Relay::serve_piece(uint32_t piece) {
  if (errand_.effect.atomic()) {
    errand_.reduce(piece * kPieceBytes, Bytes(slots_[piece % kSlots]).first(bytes_of(piece)));
  } else {
    copy_piece(piece, reinterpret_cast<std::byte*>(errand_.address),
               errand_.effect.action == Action::kGet);
  }
}

void Relay::copy_piece(uint32_t piece, std::byte* own, bool fills_slot) {
  const uint64_t start = piece * kPieceBytes;
  const uint64_t bytes = bytes_of(piece);
  std::byte* slot = slots_[piece % kSlots].data();
  fills_slot ? std::memcpy(slot, own + start, bytes) : std::memcpy(own + start, slot, bytes);
}

}  // namespace sluice
