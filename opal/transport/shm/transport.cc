#include "opal/transport/shm/transport.h"

#include "opal/base/failure.h"
#include "opal/transport/shm/endpoint.h"
#include "opal/transport/shm/single_copy.h"

namespace sluice {
namespace {

struct MailboxAddress {
  SegmentId segment;
  uint64_t offset;
  uint64_t socket;
};

class ShmInterface final : public Interface {
 public:
  ShmInterface(const ShmTransport& transport, uint64_t offset, Receiver& receiver, bool zero_copy)
      : transport_(transport),
        receiver_(receiver),
        origin_{open_socket(), zero_copy},
        address_{id_of(transport.home_segment()), offset, origin_.socket.address()},
        mailbox_(mailbox_at(address_)),
        short_(mailbox_.short_ring),
        long_(mailbox_.long_ring) {}
  ~ShmInterface() override { mailbox_.closed = true; }

  std::vector<std::byte> address() const override {
    const Bytes bytes = std::as_bytes(std::span(&address_, 1));
    return {bytes.begin(), bytes.end()};
  }
  Endpoint& connect(Bytes address, bool /*same_host*/) override {
    const auto peer = load<MailboxAddress>(address.data());
    return endpoints_.emplace_back(origin_, mailbox_at(peer), peer.socket);
  }

  unsigned progress() override {
    const auto take = [this](Bytes content, uint16_t tag) {
      tag == Mailbox::kFragmentTag ? fragments_.add(content, receiver_)
                                   : receiver_.receive(content);
    };
    unsigned events = origin_.backlogged.empty() ? 0 : retry_backlogs();
    // Acknowledgements leave after the poll. Taking many batches would leave their sender idle.
    constexpr unsigned kMostLong = 2;
    constexpr unsigned kMostShort = 16;
    events += long_.collect(kMostLong, take);
    return events + short_.collect(kMostShort, take);
  }

  int descriptor() const override { return origin_.socket.descriptor(); }
  bool arm() override {
    // Old datagrams go first, or one for this sleep could go with them. Any that are left over only
    // end the sleep early.
    constexpr int kMostDatagrams = 64;
    for (int read = 0; read < kMostDatagrams && origin_.socket.receive(); ++read) continue;
    mailbox_.sleep = ++sleeps_;
    return short_.drained() && long_.drained();
  }

 private:
  static LocalSocket open_socket() {
    LocalSocket socket;
    if (socket.address() != 0) return socket;
    fail(Cause::kSystem, "cannot open a socket for local peers: ", system_error_text());
  }

  Mailbox& mailbox_at(const MailboxAddress& address) const {
    Mailbox* found = transport_.find(address.segment, address.offset);
    if (!found) fail(Cause::kSystem, "a mailbox lies outside the host's shared memory");
    return *found;
  }

  unsigned retry_backlogs() {
    unsigned ended = 0;
    for (ShmEndpoint* endpoint : origin_.backlogged) ended += endpoint->retry();
    std::erase_if(origin_.backlogged, [](ShmEndpoint* each) { return !each->has_backlog(); });
    return ended;
  }

  const ShmTransport& transport_;
  Receiver& receiver_;
  ShmEndpoint::Origin origin_;
  const MailboxAddress address_;
  Mailbox& mailbox_;
  RingReader<Mailbox::ShortRing> short_;
  RingReader<Mailbox::LongRing> long_;
  uint64_t sleeps_ = 0;
  Reassembly fragments_;
  std::list<ShmEndpoint> endpoints_;
};

}  // namespace

uint64_t ShmTransport::home_bytes(uint32_t interfaces) { return interfaces * sizeof(Mailbox); }

ShmTransport::ShmTransport(Descriptor segment, uint64_t offset, bool zero_copy)
    : home_segment_(std::move(segment)), next_offset_(offset), zero_copy_(zero_copy) {
  map(home_segment_);
}

void ShmTransport::map(const Descriptor& segment) {
  const SegmentId id = id_of(segment);
  if (find(id, 0)) return;
  const uint64_t bytes = bytes_of(segment);
  Mapping memory(bytes, 1, segment);
  memory.keep_pages_small();
  const Guard guard(mutex_);
  mapped_.push_back({id, bytes, std::move(memory)});
}

Mailbox* ShmTransport::find(SegmentId segment, uint64_t offset) const {
  const Guard guard(mutex_);
  const auto found = std::ranges::find(mapped_, segment, &Mapped::id);
  if (found == mapped_.end() || offset % sizeof(Mailbox) != 0 ||
      offset / sizeof(Mailbox) >= found->bytes / sizeof(Mailbox)) {
    return nullptr;
  }
  return reinterpret_cast<Mailbox*>(found->memory.start() + offset);
}

std::unique_ptr<Interface> ShmTransport::open_interface(Receiver& receiver) {
  auto interface = std::make_unique<ShmInterface>(*this, next_offset_, receiver, zero_copy_);
  next_offset_ += sizeof(Mailbox);
  return interface;
}

std::unique_ptr<Registration> ShmTransport::register_memory(std::span<std::byte> /*memory*/,
                                                            AccessMethod method) {
  return method == AccessMethod::kSingleCopy ? register_for_single_copy() : nullptr;
}

}  // namespace sluice
