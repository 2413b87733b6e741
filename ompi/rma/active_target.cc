#include "ompi/rma/active_target.h"

#include "opal/engine/barrier.h"
#include "opal/engine/cached_reads.h"
#include "opal/engine/completion.h"

namespace sluice::rma {
namespace {

// Up to here, a marker to every peer is quicker than a flush and a barrier.
constexpr Rank kMostRanksForMarkers = 8;

constexpr Awaited for_fence(Rank peer) { return {Counter::kEpochWaitNs, peer, "its fence"}; }

void raise(std::atomic<uint32_t>& own_count) {
  own_count.store(own_count.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

}  // namespace

// Only the owner can check an access to a dynamic window, so its epochs wait for the verdict.
wire::Flags ActiveTarget::close_flags(wire::Flags flag) const {
  return engine_.dynamic() ? flag | wire::kWantAck : flag;
}

void ActiveTarget::meet_local_peers(uint32_t number) {
  const HostMemory& mapped = engine_.mapped();
  for (size_t place = 0; place < mapped.size(); ++place) {
    wait_until(engine_, for_fence(mapped.rank_at(place)),
               [&] { return at_least(peers_.memory().fences_entered(place), number); });
  }
}

// Each marker follows its sender's data, so one message each way closes the epoch.
void ActiveTarget::fence_with_markers(uint32_t number) {
  std::array<Channel*, kMostRanksForMarkers> slots{};
  size_t count = 0;
  for (Rank rank = 0; rank < engine_.size(); ++rank) {
    if (!engine_.mapped().place_of(rank)) slots[count++] = &engine_.channels().channel(rank);
  }
  const std::span remote(slots.data(), count);
  ++marked_fences_;
  close_epoch(engine_, remote, close_flags(kFence));
  for (const Channel* channel : remote) {
    wait_until(engine_, for_fence(channel->peer()),
               [&] { return at_least(peers_[channel->peer()].fences, marked_fences_); });
  }
  meet_local_peers(number);
}

void ActiveTarget::fence(bool no_precede, bool no_succeed) {
  const NewsOnReturn news(engine_);
  end_streams(engine_);
  bool used = false;
  {
    const GuardIf guard = access_.guard();
    used = epochs_.fence(!no_succeed);
  }
  const WindowGroup& group = engine_.group();
  Control& control = engine_.control();
  const uint32_t number = control.phase.load(std::memory_order_relaxed) + 1;
  // In a shared window, a fence also orders the application's own loads and stores. A forwarded
  // batch that waited for its target's fence would hold up those of other origins.
  const bool local = no_precede && group.flavor != Flavor::kShared && !group.forwards;
  const bool by_barrier =
      !local && !group.all_local && (group.routes || engine_.size() > kMostRanksForMarkers);
  if (by_barrier || (used && (local || group.native_atomics))) {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    flush_channels(engine_);
  }
  const HostMemory& mapped = engine_.mapped();
  peers_.memory().fences_entered(mapped.own_place()).store(number, std::memory_order_release);
  if (by_barrier) {
    barrier(engine_);
  } else if (!local) {
    group.all_local ? meet_local_peers(number) : fence_with_markers(number);
  }
  access_.set_fence_unsettled(local || !group.all_local);
  control.phase.store(number, std::memory_order_release);
  engine_.retry_stalled();
  for (size_t place = 0; loads_and_stores_ && place < mapped.size(); ++place) {
    access_.await_fence(engine_.targets()[mapped.rank_at(place)]);
  }
  engine_.raise_errors();
}

uint64_t ActiveTarget::rank_of(ProcessName name) {
  const Progression& names = engine_.group().names;
  if (names.regular()) {
    if (const auto rank = names.position(name)) return *rank;
  } else {
    const GuardIf guard = access_.guard();
    for (Rank rank = irregular_ranks_.size(); rank < engine_.size(); ++rank)
      irregular_ranks_[names[rank]] = rank;
    if (const auto found = irregular_ranks_.find(name); found != irregular_ranks_.end()) {
      return found->second;
    }
  }
  fail(Cause::kGroup, "the group holds rank ", job_rank(name),
       " of a job, which is not in the window");
}

void ActiveTarget::start(Group targets) {
  const NewsOnReturn news(engine_);
  for (size_t i = 0; i < targets.size(); ++i) engine_.targets()[targets[i]];
  {
    const GuardIf guard = access_.guard();
    epochs_.start();
    targets_ = std::move(targets);
  }
  for (size_t i = 0; i < targets_.size(); ++i) {
    Target& target = engine_.targets()[targets_[i]];
    peers_[target.rank].in_group = true;
    if (!target.direct()) {
      const Guard guard(target.channel->mutex());
      target.channel->batcher().open_epoch(kAwaitPost);
    } else if (loads_and_stores_) {
      access_.await_post(target);
    }
  }
}

void ActiveTarget::complete() {
  const NewsOnReturn news(engine_);
  end_streams(engine_);
  {
    const GuardIf guard = access_.guard();
    epochs_.complete();
  }
  std::vector<Channel*> remote;
  for (size_t i = 0; i < targets_.size(); ++i) {
    Target& target = engine_.targets()[targets_[i]];
    peers_[target.rank].in_group = false;
    if (!target.direct()) {
      remote.push_back(target.channel);
      continue;
    }
    if (target.channel) sluice::flush(engine_, target, target.rank);
    raise(*peers_.memory().handshake(target.place, engine_.mapped().own_place()).completes);
  }
  if (!remote.empty()) close_epoch(engine_, remote, close_flags(kComplete));
  engine_.raise_errors();
}

Handshake ActiveTarget::handshake_with(Rank origin) {
  const HostMemory& mapped = engine_.mapped();
  if (const auto place = mapped.place_of(origin))
    return peers_.memory().handshake(mapped.own_place(), *place);
  return peers_[origin].handshake();
}

void ActiveTarget::post(Group origins) {
  const NewsOnReturn news(engine_);
  {
    const GuardIf guard = access_.guard();
    epochs_.post();
    origins_ = std::move(origins);
  }
  tests_.restart();
  for (size_t i = 0; i < origins_.size(); ++i) raise(*handshake_with(origins_[i]).posts);
  engine_.retry_stalled();
}

void ActiveTarget::wait() {
  const NewsOnReturn news(engine_);
  {
    const GuardIf guard = access_.guard();
    epochs_.require_posted();
  }
  for (size_t i = 0; i < origins_.size(); ++i) {
    const auto origin = static_cast<Rank>(origins_[i]);
    const Handshake handshake = handshake_with(origin);
    wait_until(engine_, {Counter::kEpochWaitNs, origin, "its complete"},
               [&] { return !handshake.exposed(); });
  }
  const GuardIf guard = access_.guard();
  epochs_.end_exposure();
}

bool ActiveTarget::test() {
  const NewsOnReturn news(engine_);
  engine_.maybe_poll(0);
  Rank missing = 0;
  {
    const GuardIf guard = access_.guard();
    epochs_.require_posted();
    size_t done = 0;
    while (done < origins_.size() && !handshake_with(origins_[done]).exposed()) ++done;
    if (done == origins_.size()) {
      epochs_.end_exposure();
      return true;
    }
    missing = origins_[done];
  }
  tests_.missed(engine_, {Counter::kEpochWaitNs, missing, "its complete"});
  return false;
}

}  // namespace sluice::rma
