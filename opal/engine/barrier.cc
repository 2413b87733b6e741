#include "opal/engine/barrier.h"

#include "opal/engine/completion.h"
#include "opal/engine/wait.h"

namespace sluice {
namespace {

Awaited for_call_of(Rank peer) { return {Counter::kEpochWaitNs, peer, "it to make the same call"}; }

void barrier_in_memory(Window& window, uint32_t number) {
  const HostMemory& mapped = window.mapped;
  mapped.arrivals(mapped.own_place()).count.store(number, std::memory_order_release);
  for (size_t place = 0; place < mapped.size(); ++place) {
    wait_until(window, for_call_of(mapped.rank_at(place)),
               [&] { return at_least(mapped.arrivals(place).count, number); });
  }
}

// A dissemination barrier among `count` ranks, of which this is the one at `own`. Each `stage` of a
// window's barrier has its own rounds.
template <class RankAt>
void disseminate(Window& window, uint32_t stage, size_t count, size_t own, RankAt rank_at) {
  Signals& signals = *window.channels.signals();
  uint32_t round = stage * Signals::kRoundsPerStage;
  for (size_t distance = 1; distance < count; ++round, distance *= 2) {
    const Rank ahead = rank_at((own + distance) % count);
    const Sender& sender = signals.send_round(round, ahead);
    wait_until(window, for_call_of(rank_at((own + count - distance) % count)),
               [&] { return at_least(signals.rounds_heard(round), window.barriers); });
    drain(window, ahead, sender);
  }
}

// Only the first rank of each host talks to other hosts.
void barrier_by_host(Window& window) {
  const WindowGroup& group = window.group;
  const std::vector<Rank>& local = group.host_ranks;
  const size_t place = std::ranges::lower_bound(local, group.rank) - local.begin();
  const auto local_rank = [&](size_t at) { return local[at]; };
  disseminate(window, 0, local.size(), place, local_rank);
  if (place == 0) {
    disseminate(window, 1, group.hosts.size(), group.own_host,
                [&](size_t at) { return group.hosts[at].first; });
  }
  disseminate(window, 2, local.size(), place, local_rank);
}

}  // namespace

void barrier(Window& window) {
  ++window.barriers;
  if (window.group.all_local) return barrier_in_memory(window, window.barriers);
  if (window.group.routes) return barrier_by_host(window);
  disseminate(window, 0, window.size(), window.rank(), [](size_t at) { return at; });
}

}  // namespace sluice
