#include "opal/channel/directory.h"

#include <algorithm>

namespace sluice {
namespace {

// Followed by one address for each port.
struct CardHead {
  uint64_t address_bytes;
};

}  // namespace

std::vector<std::byte> Directory::make_card(const std::vector<std::vector<std::byte>>& addresses) {
  CardHead head{0};
  for (const auto& address : addresses) {
    head.address_bytes = std::max<uint64_t>(head.address_bytes, address.size());
  }
  std::vector<std::byte> card(sizeof head + addresses.size() * head.address_bytes);
  store(card.data(), head);
  for (size_t port = 0; port < addresses.size(); ++port) {
    std::copy(addresses[port].begin(), addresses[port].end(),
              card.data() + sizeof head + port * head.address_bytes);
  }
  return card;
}

const std::byte* Directory::find(ProcessName name) const {
  for (const auto& [names, cards] : series_) {
    if (const auto index = names.position(name)) {
      return cards->data() + *index * (cards->size() / names.size());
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

void Directory::learn(const Progression& names, const Gathered& cards) {
  constexpr size_t kMostSeries = 8;  // each one lengthens every search
  const Guard guard(mutex_);
  size_t known = 0;
  for (size_t i = 0; i < names.size(); ++i) known += find(names[i]) != nullptr;
  if (known == names.size()) return;
  if (names.regular() && known <= names.size() / 8 && series_.size() < kMostSeries) {
    series_.push_back({names, cards});
    return;
  }
  const size_t card_bytes = cards->size() / names.size();
  for (size_t i = 0; i < names.size(); ++i) {
    const std::byte* card = cards->data() + i * card_bytes;
    if (!find(names[i])) singles_[names[i]].assign(card, card + card_bytes);
  }
}

Directory::Contact Directory::contact(ProcessName name, size_t port) const {
  const Guard guard(mutex_);
  const std::byte* card = find(name);
  const auto head = load<CardHead>(card);
  return {{card + sizeof head + port * head.address_bytes, head.address_bytes},
          on_node_.contains(name)};
}

}  // namespace sluice
