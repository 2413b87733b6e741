// What the ranks of a window tell each other when they make it, and what follows from that.
#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "opal/base/progression.h"
#include "opal/wire/format.h"

namespace sluice {

enum class Flavor : uint8_t { kCreate, kAllocate, kShared, kDynamic };

struct CreationInfo {
  ProcessName name;
  uint64_t socket;  // at which it takes a segment
  uint64_t bytes;
  uint64_t key;
  uint64_t unit;
  uint32_t host;
  uint32_t batch_bytes;
  uint8_t alignment_log2;
  uint8_t workers;
  uint8_t version;
  bool shares_memory;
  bool mailboxes;  // it has the shared-memory transport
  bool scattered;  // a shared window's parts need not touch
  bool single_intrinsic;
  bool failed;
  bool routes;  // it wants batches by host, and will serve as a partner
};

// Why a window goes without shared memory of either kind, after an attempt with it has failed.
struct Unshared {
  std::string segments;
  std::string mailboxes;
};

// Another host, or this one.
struct GroupHost {
  uint32_t ranks = 0;
  Rank first = 0;
  Rank partner = 0;  // to which this rank sends its batches for the host
};

// The same on every rank, except for the local peers and the partners.
struct WindowGroup {
  Rank size() const { return names.size(); }
  bool needs_transport() const { return !all_local || native_atomics; }
  bool needs_network() const { return needs_transport() && (host_count > 1 || !mailboxes); }

  // These are for a window that routes.
  uint32_t host_of(Rank member) const { return locations[member] >> wire::kPlaceBits; }
  // What a routed record adds to its offset.
  uint64_t tag_of(Rank member) const { return locations[member] << wire::kPlaceShift; }
  bool routed(Rank member) const {
    return routes && host_of(member) != own_host && hosts[host_of(member)].ranks > 1;
  }
  Rank rank_at(uint32_t host, uint32_t place) const;  // by a search

  Flavor flavor;
  Rank rank;
  Progression names{};
  Progression bytes{};
  Progression units{};
  uint64_t key = 0;
  uint32_t batch_bytes = UINT32_MAX;
  uint32_t workers = UINT32_MAX;
  uint64_t alignment = 1;
  bool scattered = true;
  bool single_intrinsic = true;   // all ranks gave the hint acc_single_intrinsic
  bool native_atomics = false;    // and the network serves atomics, local peers' and own ones too
  bool mailboxes = true;          // local peers get their messages through shared memory
  const char* transport = "shm";  // or the network's name, if the window uses it

  bool routes = true;              // origins keep a batch for each host that has several ranks
  bool forwards = false;           // and its partner does not map their memory
  Progression locations{};         // each rank's host, and below that its place there
  std::vector<GroupHost> hosts{};  // kept only if the window routes
  uint32_t host_count = 0;
  uint32_t own_host = 0;

  std::string unshared;  // why the window has no segments, if making them failed

  std::vector<Rank> host_ranks{};      // ascending, this rank included
  std::vector<ProcessName> on_host{};  // of those, the ones that may share memory with it
  std::vector<Rank> local_ranks{};     // whose memory this rank maps, itself included; ascending
  bool all_local = false;
  uint64_t front_end_bytes = 0;  // that the local ranks share for the front end
  bool shares_host = false;      // some host has several ranks that may share memory
  bool any_segment = false;      // and they map each other
};

// Works out a group in two passes over the ranks' infos, in the order of the ranks. What it keeps
// itself grows with the hosts and with the ranks of this one.
class GroupSurvey {
 public:
  GroupSurvey(const CreationInfo& own, Rank rank, Flavor flavor, const Unshared& unshared);

  void add(Rank rank, const CreationInfo& info);
  // Within one host the hint changes nothing, as the CPU does an atomic sooner than any network.
  bool wants_native_atomics() const {
    return group.single_intrinsic && ranks_ > 1 && (group.hosts.size() > 1 || !all_share_);
  }
  // Fails, on all ranks alike, if they cannot make this window.
  void end_first_pass(bool native_atomics);

  // Values that are not evenly spaced need a table, which the second pass fills if `writes`.
  uint64_t table_bytes() const;
  void begin_second_pass(const std::shared_ptr<std::byte>& table, bool writes);
  void tabulate(Rank rank, const CreationInfo& info);

  WindowGroup group;
  std::vector<uint64_t> sockets;  // of the host's ranks

 private:
  struct Column {
    Progression WindowGroup::*values;
    uint64_t first = 0;
    uint64_t step = 0;
    bool listed = false;
    uint64_t* list = nullptr;
  };

  CreationInfo own_;
  Rank ranks_ = 0;
  bool all_share_ = true;
  bool same_version_ = true;
  std::array<Column, 4> columns_{{{&WindowGroup::names},
                                  {&WindowGroup::bytes},
                                  {&WindowGroup::units},
                                  {&WindowGroup::locations}}};
  std::unordered_map<uint32_t, uint32_t> index_of_host_;
  std::vector<uint32_t> placed_;  // by host, so far in the second pass
  uint32_t own_place_ = 0;
};

}  // namespace sluice
