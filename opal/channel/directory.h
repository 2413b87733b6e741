// The transport addresses of other processes, kept once however many windows they share.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "opal/base/mutex.h"
#include "opal/base/progression.h"
#include "opal/transport/transport.h"

namespace sluice {

// The address lists of many processes, in memory that the ranks of a host may share.
class AddressTable {
 public:
  static uint64_t bytes(size_t count, size_t list_bytes) {
    return count * (sizeof(Entry) + list_bytes);
  }
  AddressTable(std::shared_ptr<std::byte> memory, size_t count, size_t list_bytes)
      : memory_(std::move(memory)), count_(count), list_bytes_(list_bytes) {}

  // One process sets each, and then sorts the table.
  void set(size_t index, ProcessName name, Bytes address_list);
  void sort();
  const std::byte* find(ProcessName name) const;

 private:
  struct Entry {
    ProcessName name;
    uint64_t offset;
  };
  std::span<Entry> entries() const { return {reinterpret_cast<Entry*>(memory_.get()), count_}; }

  std::shared_ptr<std::byte> memory_;
  size_t count_;
  size_t list_bytes_;
};

// Any thread may call anything.
class Directory {
 public:
  struct Contact {
    Medium medium;
    Bytes address;
    bool same_host;
  };

  // What a process hands to its peers.
  static std::vector<std::byte> pack_addresses(
      const std::vector<std::vector<std::byte>>& addresses);

  void note_on_host(std::span<const ProcessName> names);

  // Addresses in shared memory, which this process has mapped.
  bool knows_mailboxes(std::span<const ProcessName> names) const;
  void learn_mailboxes(ProcessName name, Bytes address_list);

  // Addresses on the network.
  bool knows_all(const Progression& names) const;
  void learn(ProcessName name, Bytes address_list);
  void learn(AddressTable table);

  // The process is known, and has that interface. With `mailboxes`, shared memory goes first.
  Contact contact(ProcessName name, size_t interface, bool mailboxes) const;

 private:
  const std::byte* find(ProcessName name) const;

  mutable Mutex mutex_;
  std::unordered_set<ProcessName> on_host_;
  std::unordered_map<ProcessName, std::vector<std::byte>> mailboxes_;
  std::vector<AddressTable> tables_;
  std::unordered_map<ProcessName, std::vector<std::byte>> singles_;
};

}  // namespace sluice
