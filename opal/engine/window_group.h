// What the ranks of a window tell each other when they make it, and what follows from that.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "opal/base/progression.h"
#include "opal/base/values.h"

namespace sluice {

enum class Flavor : uint8_t { kCreate, kAllocate, kShared, kDynamic };

struct CreationInfo {
  ProcessName name;
  uint64_t socket;  // at which it takes a segment
  uint64_t bytes;
  uint64_t key;
  uint64_t unit;
  uint32_t node;
  uint32_t batch_bytes;
  uint8_t alignment_log2;
  uint8_t workers;
  uint8_t version;
  bool shares_memory;
  bool scattered;  // a shared window's parts need not touch
  bool native_atomics;
  bool failed;
  uint8_t unused;
};

// The same on every rank, except for the local peers.
struct WindowGroup {
  WindowGroup(std::span<const CreationInfo> infos, Rank own_rank, Flavor window_flavor,
              std::string why_unshared);

  Rank size() const { return names.size(); }
  bool needs_transport() const { return !all_local || native_atomics; }

  Flavor flavor;
  Rank rank;
  Progression names;
  Progression bytes;
  Progression units;
  uint64_t key;
  uint32_t batch_bytes;
  uint32_t workers;
  uint64_t alignment = 1;
  bool scattered = true;
  bool native_atomics = true;

  std::string unshared;  // why the window has no segments, if making them failed

  std::vector<ProcessName> on_node;  // those that messages reach through shared memory
  std::vector<Rank> local_ranks;     // whose memory this rank maps, itself included; ascending
  bool all_local;
  uint64_t front_end_bytes = 0;  // that the local ranks share for the front end
  bool any_segment;              // some node has several ranks that map each other
};

}  // namespace sluice
