#include "opal/channel/directory.h"

#include <algorithm>

namespace sluice {
namespace {

// Followed by one address for each interface.
struct AddressesHead {
  uint64_t address_bytes;
};

}  // namespace

void AddressTable::set(size_t index, ProcessName name, Bytes address_list) {
  entries()[index] = {name, count_ * sizeof(Entry) + index * list_bytes_};
  std::ranges::copy(address_list, memory_.get() + entries()[index].offset);
}

void AddressTable::sort() { std::ranges::sort(entries(), {}, &Entry::name); }

const std::byte* AddressTable::find(ProcessName name) const {
  const auto found = std::ranges::lower_bound(entries(), name, {}, &Entry::name);
  return found != entries().end() && found->name == name ? memory_.get() + found->offset : nullptr;
}

std::vector<std::byte> Directory::pack_addresses(
    const std::vector<std::vector<std::byte>>& addresses) {
  AddressesHead head{0};
  for (const auto& address : addresses) {
    head.address_bytes = std::max<uint64_t>(head.address_bytes, address.size());
  }
  std::vector<std::byte> address_list(sizeof head + addresses.size() * head.address_bytes);
  store(address_list.data(), head);
  for (size_t interface = 0; interface < addresses.size(); ++interface) {
    std::copy(addresses[interface].begin(), addresses[interface].end(),
              address_list.data() + sizeof head + interface * head.address_bytes);
  }
  return address_list;
}

const std::byte* Directory::find(ProcessName name) const {
  for (const AddressTable& table : tables_) {
    if (const std::byte* address_list = table.find(name)) return address_list;
  }
  const auto single = singles_.find(name);
  return single == singles_.end() ? nullptr : single->second.data();
}

void Directory::note_on_host(std::span<const ProcessName> names) {
  const Guard guard(mutex_);
  on_host_.insert(names.begin(), names.end());
}

bool Directory::knows_mailboxes(std::span<const ProcessName> names) const {
  const Guard guard(mutex_);
  return std::ranges::all_of(names, [&](ProcessName name) { return mailboxes_.contains(name); });
}

void Directory::learn_mailboxes(ProcessName name, Bytes address_list) {
  const Guard guard(mutex_);
  mailboxes_.try_emplace(name, address_list.begin(), address_list.end());
}

bool Directory::knows_all(const Progression& names) const {
  const Guard guard(mutex_);
  for (size_t i = 0; i < names.size(); ++i) {
    if (!find(names[i])) return false;
  }
  return true;
}

void Directory::learn(ProcessName name, Bytes address_list) {
  const Guard guard(mutex_);
  if (!find(name)) singles_[name].assign(address_list.begin(), address_list.end());
}

void Directory::learn(AddressTable table) {
  const Guard guard(mutex_);
  tables_.push_back(std::move(table));
}

Directory::Contact Directory::contact(ProcessName name, size_t interface, bool mailboxes) const {
  const Guard guard(mutex_);
  const auto local = mailboxes ? mailboxes_.find(name) : mailboxes_.end();
  const Medium medium = local == mailboxes_.end() ? Medium::kNetwork : Medium::kSharedMemory;
  const std::byte* address_list = medium == Medium::kNetwork ? find(name) : local->second.data();
  const auto head = load<AddressesHead>(address_list);
  return {medium,
          {address_list + sizeof head + interface * head.address_bytes, head.address_bytes},
          on_host_.contains(name)};
}

}  // namespace sluice
