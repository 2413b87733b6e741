#include "opal/transport/ofi/port.h"

#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "opal/base/failure.h"

namespace sluice::ofi {
namespace {

size_t count_receives(const Device& device) {
  constexpr size_t kReceiveBytes = 4 << 20;
  return std::min(
      {kReceiveBytes / device.longest_message(), device.info().rx_attr->size, size_t{kMostPosted}});
}

// Holds the port's lock, for calls into the provider.
class Entered {
 public:
  explicit Entered(std::mutex& mutex) : guard_(mutex) {}

 private:
  const std::lock_guard<std::mutex> guard_;
  const DefaultFloatEnvironment environment_;
};

}  // namespace

Port::Port(Offer offer)
    : device_(std::move(offer)),
      buffers_(device_, count_receives(device_), FI_RECV),
      receives_(buffers_.count()),
      transmitter_(device_),
      bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      sleep_set_(epoll_create1(EPOLL_CLOEXEC)) {
  const auto watch = [&](int descriptor) {
    epoll_event readable{EPOLLIN, {}};
    const bool added = epoll_ctl(sleep_set_.number(), EPOLL_CTL_ADD, descriptor, &readable) == 0;
    check(added ? 0 : errno, "making a descriptor to sleep on");
  };
  watch(bell_.number());
  if (device_.wait_descriptor() >= 0) watch(device_.wait_descriptor());

  for (size_t i = 0; i < receives_.size(); ++i) {
    Receive& receive = receives_[i];
    receive.receives = true;
    receive.buffer = {buffers_[i].data(), buffers_[i].size()};
    receive.descriptor = buffers_.descriptor();
    unposted_.push_back(&receive);
  }
}

Port::~Port() {
  const DefaultFloatEnvironment environment;
  if (device_.binds_regions()) {
    for (Receive& receive : receives_) {
      if (receive.posted) fi_cancel(&device_.endpoint()->fid, static_cast<Context*>(&receive));
    }
    members_.clear();
    transmitter_.deregister();
    buffers_.deregister();
  }
  device_.close_endpoint();
}

uint32_t Port::add_interface() {
  const Entered entered(mutex_);
  post_receives();
  members_.emplace_back();
  return members_.size() - 1;
}

void Port::remove_interface(uint32_t interface, News& read) {
  const Entered entered(mutex_);
  Member& member = members_[interface];
  member.open = false;
  for (Peer& peer : member.peers) transmitter_.abandon(peer, "its interface is closed");
  for (News* news : {&read, &member.news}) {
    unposted_.insert(unposted_.end(), news->messages.begin(), news->messages.end());
    *news = {};
  }
}

Peer& Port::add_peer(uint32_t interface, Bytes address) {
  const Entered entered(mutex_);
  Member& member = members_[interface];
  Peer& peer = member.peers.emplace_back();
  peer.ended = &member.news.ended;
  const auto [known, is_new] = addresses_.try_emplace(
      {reinterpret_cast<const char*>(address.data()), address.size()}, FI_ADDR_NOTAVAIL);
  if (is_new && !address.empty() &&
      fi_av_insert(device_.addresses(), known->first.data(), 1, &known->second, 0, nullptr) != 1) {
    known->second = FI_ADDR_NOTAVAIL;
  }
  peer.name = std::as_bytes(std::span(known->first));
  peer.address = known->second;
  if (peer.address == FI_ADDR_NOTAVAIL) {
    peer.failure = text("its address is not one that libfabric's ", device_.name(), " can reach");
  }
  return peer;
}

Outcome Port::start(Peer& peer, Work work) {
  const Entered entered(mutex_);
  return transmitter_.start(peer, std::move(work));
}

void Port::probe(Peer& peer) {
  const Entered entered(mutex_);
  if (!peer.waiting.empty() || !peer.posted.empty()) return;
  transmitter_.start(peer, {.tag = {Tag::kNobody, false}});
}

std::string Port::failure(const Peer& peer) {
  const std::lock_guard guard(mutex_);
  return peer.failure;
}

void Port::fail(Peer& peer, const std::string& reason) {
  const Entered entered(mutex_);
  transmitter_.fail(peer, reason);
}

void Port::abandon(Peer& peer, const std::string& reason) {
  const Entered entered(mutex_);
  transmitter_.abandon(peer, reason);
}

unsigned Port::poll(uint32_t interface, News& news) {
  const Entered entered(mutex_);
  unposted_.insert(unposted_.end(), news.messages.begin(), news.messages.end());
  news.messages.clear();
  post_receives();
  const unsigned completions = read_completions();
  transmitter_.post_waiting();
  std::swap(news, members_[interface].news);
  if (armed_ && has_news()) {
    eventfd_write(bell_.number(), 1);
    armed_ = false;
    rung_ = true;
  }
  return completions;
}

unsigned Port::read_completions() {
  std::array<fi_cq_tagged_entry, 32> entries;
  const ssize_t count = fi_cq_read(device_.queue(), entries.data(), entries.size());
  if (count == -FI_EAGAIN) return 0;
  if (count == -FI_EAVAIL) {
    fi_cq_err_entry failed{};
    if (fi_cq_readerr(device_.queue(), &failed, 0) != 1) return 0;
    take_completion({failed.op_context, failed.flags, 0, nullptr, 0, 0},
                    failed.err != 0 ? failed.err : FI_EOTHER);
    return 1;
  }
  if (count < 0) check(count, "reading libfabric's completion queue");
  for (const fi_cq_tagged_entry& entry : std::span(entries).first(count)) take_completion(entry, 0);
  return count;
}

// An error that names no call is about the provider's own traffic. A receive fails when its sender
// is lost in mid-message, which the calls to that peer will show.
void Port::take_completion(const fi_cq_tagged_entry& entry, int error) {
  auto* context = static_cast<Context*>(entry.op_context);
  if (!context) return;
  if (!context->receives) return transmitter_.complete(static_cast<Call&>(*context), error);
  auto& receive = static_cast<Receive&>(*context);
  const Tag tag = Tag::of(entry.tag);
  receive.posted = false;
  receive.message = {static_cast<const std::byte*>(receive.buffer.iov_base), entry.len};
  receive.fragment = tag.fragment;
  const bool wanted = error == 0 && tag.interface < members_.size() && members_[tag.interface].open;
  (wanted ? members_[tag.interface].news.messages : unposted_).push_back(&receive);
}

void Port::post_receives() {
  for (; !unposted_.empty(); unposted_.pop_back()) {
    Receive& receive = *unposted_.back();
    Context* context = &receive;
    const fi_msg_tagged any{
        &receive.buffer, &receive.descriptor, 1, FI_ADDR_UNSPEC, 0, Tag::kAllBits, context, 0};
    const ssize_t status = fi_trecvmsg(device_.endpoint(), &any, FI_COMPLETION);
    if (status == -FI_EAGAIN) return;
    check(status, "posting a receive to libfabric");
    receive.posted = true;
  }
}

bool Port::has_news() const {
  return std::ranges::any_of(members_, [](const Member& member) { return !member.news.empty(); });
}

// Nothing tells when a provider will take a post that it has refused.
bool Port::arm() {
  const Entered entered(mutex_);
  if (has_news() || transmitter_.has_waiting() || !unposted_.empty()) return false;
  eventfd_t rings = 0;
  if (std::exchange(rung_, false)) eventfd_read(bell_.number(), &rings);
  armed_ = true;
  return device_.try_wait();
}

}  // namespace sluice::ofi
