// What the channels of one window have in common.
#pragma once

#include <optional>

#include "opal/channel/loss.h"
#include "opal/memory/control.h"
#include "opal/memory/regions.h"
#include "opal/wire/format.h"

namespace sluice {

// Agreed by all ranks of the window, except for the credits.
struct ChannelConfig {
  uint64_t window = 0;
  uint32_t batch_bytes = 0;
  uint32_t credits = 0;
  uint32_t first_sequence = 0;

  uint32_t reply_limit() const { return batch_bytes - sizeof(wire::Header); }
};

// The first refusal by an owner that no synchronization has returned yet.
class Refusals {
 public:
  struct Refusal {
    Rank owner;
    wire::Fault fault;
  };

  void note(Refusal refusal) {
    uint64_t none = 0;
    word_.compare_exchange_strong(none, uint64_t{refusal.owner} << 8 | uint8_t(refusal.fault));
  }
  bool any() const { return word_.load(std::memory_order_relaxed) != 0; }
  std::optional<Refusal> take() {
    const uint64_t word = any() ? word_.exchange(0) : 0;
    if (word == 0) return {};
    return Refusal{static_cast<Rank>(word >> 8), static_cast<wire::Fault>(word & 0xff)};
  }

 private:
  std::atomic<uint64_t> word_{0};
};

struct WindowState {
  ChannelConfig config;
  Rank rank = 0;
  Control* control = nullptr;  // this rank's
  Regions regions;             // under control->atomicity
  Refusals refusals;
  FirstLoss loss{};

  uint32_t fences_passed() const { return control->fences_passed.load(std::memory_order_acquire); }
};

}  // namespace sluice
