#include "opal/transport/ofi/interface.h"

namespace sluice::ofi {
namespace {

// Followed by the provider's own address.
struct AddressHead {
  // Ranks whose libfabrics differ in these would not understand each other.
  struct Dialect {
    bool operator==(const Dialect&) const = default;

    uint32_t protocol;
    uint32_t address_format;
    uint32_t longest_message;
  } dialect;
  uint32_t interface;
  uint32_t bytes;
};

AddressHead::Dialect dialect_of(const Device& device) {
  return {device.info().ep_attr->protocol, device.info().addr_format, device.longest_message()};
}

}  // namespace

std::vector<std::byte> OfiInterface::address() const {
  const Bytes own = shared_.device().address();
  std::vector<std::byte> packed(sizeof(AddressHead) + own.size());
  store(packed.data(),
        AddressHead{dialect_of(shared_.device()), number_, static_cast<uint32_t>(own.size())});
  std::ranges::copy(own, packed.begin() + sizeof(AddressHead));
  return packed;
}

Endpoint& OfiInterface::connect(Bytes address, bool /*same_host*/) {
  const auto head =
      address.size() >= sizeof(AddressHead) ? load<AddressHead>(address.data()) : AddressHead{};
  const bool usable =
      head.dialect == dialect_of(shared_.device()) && sizeof head + head.bytes <= address.size();
  const Bytes device = usable ? address.subspan(sizeof head, head.bytes) : Bytes{};
  return endpoints_.emplace_back(shared_, watches_, shared_.port().add_peer(number_, device),
                                 head.interface);
}

unsigned OfiInterface::progress() {
  const unsigned completions = shared_.port().poll(number_, news_);
  const unsigned own = news_.ended.size() + news_.messages.size();
  for (const Ended& call : news_.ended) {
    if (call.done) call.done->completed(call.succeeded);
  }
  news_.ended.clear();
  for (const Receive* receive : news_.messages) {
    if (receive->fragment) {
      reassembly_.add(receive->message, receiver_);
    } else {
      receiver_.receive(receive->message);
    }
  }
  watches_.drop_unused();
  return std::max(completions, own);
}

}  // namespace sluice::ofi
