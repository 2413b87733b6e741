#include "opal/channel/directory.h"

#include <algorithm>

namespace sluice {
namespace {

// Followed by one address for each interface.
struct AddressesHead {
  uint64_t address_bytes;
};

}  // namespace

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
  for (const auto& [names, address_lists] : series_) {
    if (const auto index = names.position(name)) {
      return address_lists->data() + *index * (address_lists->size() / names.size());
    }
  }
  const auto single = singles_.find(name);
  return single == singles_.end() ? nullptr : single->second.data();
}

void Directory::note_on_node(std::span<const ProcessName> names) {
  const Guard guard(mutex_);
  on_node_.insert(names.begin(), names.end());
}

bool Directory::knows_all(const Progression& names) const {
  const Guard guard(mutex_);
  for (size_t i = 0; i < names.size(); ++i) {
    if (!find(names[i])) return false;
  }
  return true;
}

void Directory::learn(const Progression& names, const Gathered& address_lists) {
  constexpr size_t kMostSeries = 8;  // each one lengthens every search
  const Guard guard(mutex_);
  size_t known = 0;
  for (size_t i = 0; i < names.size(); ++i) known += find(names[i]) != nullptr;
  if (known == names.size()) return;
  if (names.regular() && known <= names.size() / 8 && series_.size() < kMostSeries) {
    series_.push_back({names, address_lists});
    return;
  }
  const size_t address_bytes = address_lists->size() / names.size();
  for (size_t i = 0; i < names.size(); ++i) {
    const std::byte* address_list = address_lists->data() + i * address_bytes;
    if (!find(names[i])) singles_[names[i]].assign(address_list, address_list + address_bytes);
  }
}

Directory::Contact Directory::contact(ProcessName name, size_t interface) const {
  const Guard guard(mutex_);
  const std::byte* address_list = find(name);
  const auto head = load<AddressesHead>(address_list);
  return {{address_list + sizeof head + interface * head.address_bytes, head.address_bytes},
          on_node_.contains(name)};
}

}  // namespace sluice
