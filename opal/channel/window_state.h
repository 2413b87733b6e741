// What the channels of one window have in common.
#pragma once

#include <optional>

#include "opal/base/news.h"
#include "opal/channel/epoch_rules.h"
#include "opal/channel/loss.h"
#include "opal/channel/work_queues.h"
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
  bool mailboxes = false;  // local peers are reached through shared memory, and not the network

  uint32_t reply_limit() const { return batch_bytes - sizeof(wire::Header); }
};

// The first refusal by an owner that no synchronization has returned yet.
class Refusals {
 public:
  struct Refusal {
    Rank owner;
    wire::Fault fault;
    std::optional<uint32_t> place{};  // if `owner` is only the partner: who refused on its host
  };

  void note(Refusal refusal) {
    uint64_t none = 0;
    const uint64_t place = refusal.place ? *refusal.place + 1 : 0;
    word_.compare_exchange_strong(
        none, uint64_t{refusal.owner} << 32 | place << 8 | uint8_t(refusal.fault));
  }
  bool any() const { return word_.load(std::memory_order_relaxed) != 0; }
  std::optional<Refusal> take() {
    const uint64_t word = any() ? word_.exchange(0) : 0;
    if (word == 0) return {};
    Refusal refusal{static_cast<Rank>(word >> 32), static_cast<wire::Fault>(word & 0xff)};
    if (const uint32_t place = static_cast<uint32_t>(word) >> 8) refusal.place = place - 1;
    return refusal;
  }

 private:
  std::atomic<uint64_t> word_{0};
};

// The channels that a flush of all targets must visit. Any thread may call anything.
class ActiveList {
 public:
  void set(Queued& channel, bool active) {
    const Guard guard(mutex_);
    active ? list_.add(channel) : list_.remove(channel);
    any_.store(!list_.empty(), std::memory_order_release);
  }
  bool any() const { return any_.load(std::memory_order_acquire); }
  template <class Visit>
  void for_each(Visit visit) const {
    const Guard guard(mutex_);
    for (Queued* each = list_.front(); each; each = decltype(list_)::next(*each)) visit(*each);
  }

 private:
  mutable Mutex mutex_;
  List<Queued, &Queued::active_link> list_;
  std::atomic<bool> any_{false};
};

// A rank of this host, for which routed batches may bring records.
struct LocalRank {
  Rank rank;
  Control* control = nullptr;  // null unless this rank maps its memory
  std::span<std::byte> memory{};
};

struct Message;

// Passes parts of routed batches on to local peers.
class Forwarder {
 public:
  // The caller holds that worker's lock. False without a credit; else it takes over the batch.
  virtual bool forward(size_t worker, Rank local_peer, Message& batch) = 0;

 protected:
  ~Forwarder() = default;
};

struct WindowState {
  ChannelConfig config;
  Rank rank = 0;
  Control* control = nullptr;  // this rank's
  Regions regions;             // under control->atomicity
  Refusals refusals;
  FirstLoss loss{};
  ActiveList active{};
  EpochRules* rules = nullptr;     // null for a front end that has no epochs
  std::vector<LocalRank> local{};  // by place; empty unless the window batches by host
  Forwarder* forwarder = nullptr;
  std::atomic<uint32_t> relays{0};     // routed batches that are being applied
  std::shared_ptr<CallSites> sites{};  // null unless there is to be a report
  News* news = nullptr;                // of the process
  bool own_memory = false;             // as in News::note_write

  uint32_t phase() const { return control->phase.load(std::memory_order_acquire); }
};

}  // namespace sluice
