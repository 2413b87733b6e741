// The transport addresses of other processes, kept once however many windows they share.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "opal/base/mutex.h"
#include "opal/base/progression.h"
#include "opal/base/values.h"

namespace sluice {

// The result of an allgather: one equal part from each rank.
using Gathered = std::shared_ptr<const std::vector<std::byte>>;

// Any thread may call anything.
class Directory {
 public:
  struct Contact {
    Bytes address;
    bool same_node;
  };

  // What a process hands to its peers.
  static std::vector<std::byte> pack_addresses(
      const std::vector<std::vector<std::byte>>& addresses);

  void note_on_node(std::span<const ProcessName> names);
  bool knows_all(const Progression& names) const;
  void learn(const Progression& names, const Gathered& address_lists);
  // The process is known, and has that interface.
  Contact contact(ProcessName name, size_t interface) const;

 private:
  // Evenly spaced names need no index.
  struct Series {
    Progression names;
    Gathered address_lists;
  };

  const std::byte* find(ProcessName name) const;

  mutable Mutex mutex_;
  std::unordered_set<ProcessName> on_node_;
  std::vector<Series> series_;
  std::unordered_map<ProcessName, std::vector<std::byte>> singles_;
};

}  // namespace sluice
