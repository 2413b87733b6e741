#include "opal/engine/addresses.h"

namespace sluice {
namespace {

bool is_on_host(const WindowGroup& group, Rank rank) {
  return group.host_ranks.size() > 1 && std::ranges::binary_search(group.host_ranks, rank);
}

// Makes one segment for the host's ranks that have no home for their mailboxes yet. All ranks there
// map it, and it is returned.
SegmentId make_homes(WorkerPool& workers, Agreement& ranks, HostSharing& host,
                     const WindowGroup& group) {
  struct Wish {
    uint64_t socket;
    uint64_t bytes;
  };
  const bool homeless = is_on_host(group, group.rank) && !workers.transports().shared_memory();
  const Wish own{host.own_socket(), homeless ? ShmTransport::home_bytes(workers.planned()) : 0};
  std::vector<uint64_t> sockets;
  uint64_t bytes = 0;
  uint64_t own_offset = 0;
  ranks.for_each(own, [&](Rank rank, Wish wish) {
    if (!is_on_host(group, rank)) return;
    sockets.push_back(wish.socket);
    if (rank == group.rank) own_offset = bytes;
    bytes += wish.bytes;
  });
  host.learn_sockets(std::move(sockets));
  Descriptor segment = host.share(
      group, [=] { return bytes > 0 ? make_segment({}, bytes, "sluice-mail") : Descriptor(); });
  if (segment.number() < 0) return {};
  const SegmentId made = id_of(segment);
  ranks.attempt([&] { workers.start_shared_memory(std::move(segment), own_offset); });
  return made;
}

}  // namespace

void exchange_mailboxes(WorkerPool& workers, Agreement& ranks, HostSharing& host,
                        const WindowGroup& group) {
  const SegmentId made = make_homes(workers, ranks, host, group);
  ShmTransport* const shm =
      is_on_host(group, group.rank) ? workers.transports().shared_memory() : nullptr;

  // A rank's card names the segment of its home, and then lists its addresses.
  std::vector<std::byte> card(sizeof(SegmentId));
  if (shm) {
    store(card.data(), id_of(shm->home_segment()));
    const auto& list = workers.address_list(Medium::kSharedMemory);
    card.insert(card.end(), list.begin(), list.end());
  }
  card.resize(ranks.agree(card.size()));
  std::vector<std::vector<std::byte>> lists;
  std::vector<SegmentId> segments{made};
  std::vector<Rank> givers;  // for each other segment, the first rank that has its home there
  ranks.gather(card).for_each([&](Rank rank, Bytes its) {
    if (!is_on_host(group, rank)) return;
    lists.emplace_back(its.begin() + sizeof(SegmentId), its.end());
    const auto home = load<SegmentId>(its.data());
    if (std::ranges::count(segments, home) > 0) return;
    segments.push_back(home);
    givers.push_back(rank);
  });

  const Descriptor none;
  for (size_t turn = 0; ranks.agree(turn < givers.size()); ++turn) {
    const bool gives = shm && turn < givers.size() && givers[turn] == group.rank;
    const Descriptor segment = host.hand_out(group, gives ? shm->home_segment() : none);
    if (shm && segment.number() >= 0) ranks.attempt([&] { shm->map(segment); });
  }
  ranks.attempt([&] {
    for (size_t place = 0; place < lists.size(); ++place) {
      workers.directory().learn_mailboxes(group.names[group.host_ranks[place]], lists[place]);
    }
  });
  ranks.agree();
}

void exchange_network_addresses(Process& process, Agreement& ranks, HostSharing& host,
                                const WindowGroup& group, size_t list_bytes) {
  Directory& directory = process.workers.directory();
  std::vector<std::byte> own = process.workers.address_list(Medium::kNetwork);
  own.resize(list_bytes);
  if (group.size() > process.settings.few_ranks) {
    const Table table =
        host.make_table(group, AddressTable::bytes(group.size(), list_bytes), group.shares_host);
    AddressTable all(table.memory, group.size(), list_bytes);
    ranks.gather(own).for_each([&](Rank rank, Bytes list) {
      if (table.writes) all.set(rank, group.names[rank], list);
    });
    if (table.writes) all.sort();
    ranks.agree();
    ranks.attempt([&] {
      if (!directory.knows_all(group.names)) directory.learn(std::move(all));
    });
  } else {
    ranks.gather(own).for_each([&](Rank rank, Bytes list) {
      ranks.attempt([&] { directory.learn(group.names[rank], list); });
    });
  }
  ranks.agree();
}

}  // namespace sluice
