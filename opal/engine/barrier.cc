#include "opal/engine/barrier.h"

#include "opal/engine/completion.h"
#include "opal/engine/wait.h"

namespace sluice {
namespace {

Awaited for_call_of(Rank peer) { return {Counter::kEpochWaitNs, peer, "it to make the same call"}; }

void barrier_in_memory(Window& window, uint32_t number) {
  const HostMemory& mapped = window.mapped();
  mapped.arrivals(mapped.own_place()).count.store(number, std::memory_order_release);
  for (size_t place = 0; place < mapped.size(); ++place) {
    wait_until(window, for_call_of(mapped.rank_at(place)),
               [&] { return at_least(mapped.arrivals(place).count, number); });
  }
}

// A dissemination barrier among `count` ranks, of which this is the one at `own`. Each `stage` of a
// window's barrier has its own rounds.
template <class RankAt>
void disseminate(Window& window, uint32_t number, uint32_t stage, size_t count, size_t own,
                 RankAt rank_at) {
  BarrierRounds& rounds = *window.channels().barrier_rounds();
  uint32_t round = stage * kMostRounds;
  for (size_t distance = 1; distance < count; ++round, distance *= 2) {
    const Rank ahead = rank_at((own + distance) % count);
    const Sender& sender = rounds.send(round, ahead);
    wait_until(window, for_call_of(rank_at((own + count - distance) % count)),
               [&] { return at_least(rounds.heard(round), number); });
    drain(window, ahead, sender);
  }
}

// Only the first rank of each host talks to other hosts.
void barrier_by_host(Window& window, uint32_t number) {
  const WindowGroup& group = window.group();
  const std::vector<Rank>& local = group.host_ranks;
  const size_t place = std::ranges::lower_bound(local, group.rank) - local.begin();
  const auto local_rank = [&](size_t at) { return local[at]; };
  disseminate(window, number, 0, local.size(), place, local_rank);
  if (place == 0) {
    disseminate(window, number, 1, group.hosts.size(), group.own_host,
                [&](size_t at) { return group.hosts[at].first; });
  }
  disseminate(window, number, 2, local.size(), place, local_rank);
}

}  // namespace

void barrier(Window& window) {
  const uint32_t number = window.count_barrier();
  if (window.group().all_local) return barrier_in_memory(window, number);
  if (window.group().routes) return barrier_by_host(window, number);
  disseminate(window, number, 0, window.size(), window.rank(), [](size_t at) { return at; });
}

}  // namespace sluice
