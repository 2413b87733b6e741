#include "opal/transport/shm/endpoint.h"

#include <cerrno>

#include "opal/transport/shm/single_copy.h"

namespace sluice {

ShmEndpoint::ShmEndpoint(Origin& origin, Mailbox& mailbox, uint64_t socket)
    : origin_(origin),
      mailbox_(mailbox),
      socket_(socket),
      short_{RingWriter(mailbox.short_ring)},
      long_{RingWriter(mailbox.long_ring)} {}

void ShmEndpoint::Unsent::move_to(std::byte* into, size_t bytes) {
  for (Bytes* part : {&head, &payload}) {
    const size_t moved = std::min(bytes, part->size());
    into = std::copy_n(part->data(), moved, into);  // GCC 12's ranges::copy goes byte by byte
    *part = part->subspan(moved);
    bytes -= moved;
  }
}

// Returns whether all of the message is in the ring.
template <class Ring>
bool ShmEndpoint::write(RingWriter<Ring>& writer, Unsent& message) {
  constexpr size_t kHead = sizeof(FragmentHead);
  do {
    const std::optional<uint64_t> ticket = writer.draw();
    if (!ticket) return false;
    std::byte* const content = writer.content(*ticket);
    if (message.next.total == 0) {
      const size_t bytes = message.size();
      message.move_to(content, bytes);
      writer.stamp(*ticket, bytes);
    } else {
      const size_t bytes = std::min(message.size(), Ring::kRoom - kHead);
      store(content, message.next);
      message.move_to(content + kHead, bytes);
      message.next.offset += bytes;
      writer.stamp(*ticket, kHead + bytes, Mailbox::kFragmentTag);
    }
  } while (message.size() > 0);
  return true;
}

// A sender stamps and then looks at `sleep`, and a sleeper sets that and then looks for stamps, so
// one sees the other. `sleep` is cleared last: if this sender stops before, the next one wakes it.
void ShmEndpoint::wake_if_asleep() {
  uint64_t sleep = mailbox_.sleep;
  if (sleep == 0) return;
  const int error = origin_.socket.send(socket_);
  // A socket that is full wakes its owner anyway, and one that is gone has nobody to wake.
  if (error == 0 || error == EAGAIN || error == ECONNREFUSED)
    mailbox_.sleep.compare_exchange_strong(sleep, 0);
}

template <class Ring>
Outcome ShmEndpoint::send_on(Lane<Ring>& lane, Unsent message) {
  const bool written = lane.backlog.empty() && write(lane.writer, message);
  wake_if_asleep();
  if (written) return Outcome::kDone;
  if (!has_backlog()) origin_.backlogged.push_back(this);
  lane.backlog.push_back(message);
  return Outcome::kPending;
}

Outcome ShmEndpoint::send(const Outgoing& message, Completion& done) {
  if (dead_) return Outcome::kFailed;
  Unsent unsent{message.head, message.payload, &done};
  if (unsent.size() <= Mailbox::ShortRing::kRoom) return send_on(short_, unsent);
  if (unsent.size() > Mailbox::LongRing::kRoom) {
    unsent.next = {++origin_.last_message, static_cast<uint32_t>(unsent.size()), 0};
  }
  return send_on(long_, unsent);
}

// A peer that has ended in good order waits for nothing, so its messages are dropped.
template <class Ring>
unsigned ShmEndpoint::retry_on(Lane<Ring>& lane) {
  unsigned ended = 0;
  for (; !lane.backlog.empty(); ++ended) {
    if (!dead_ && !mailbox_.closed && !write(lane.writer, lane.backlog.front())) break;
    Completion& done = *lane.backlog.front().done;
    lane.backlog.pop_front();
    done.completed(!dead_);
  }
  return ended;
}

unsigned ShmEndpoint::retry() {
  constexpr uint32_t kRetriesPerProbe = 1 << 14;
  const unsigned ended = retry_on(short_) + retry_on(long_);
  wake_if_asleep();
  retries_ = ended > 0 ? 0 : retries_ + 1;
  if (retries_ % kRetriesPerProbe == kRetriesPerProbe - 1) probe();
  return ended;
}

// A process's socket goes with it, in whatever PID namespace it lived.
void ShmEndpoint::probe() {
  dead_ = dead_ || (origin_.socket.send(socket_) == ECONNREFUSED && !mailbox_.closed);
}

// A payload that nearly fills its batch is then copied once, into the ring.
uint64_t ShmEndpoint::least_zero_copy() const {
  return origin_.zero_copy ? Mailbox::kLongestWhole * 3 / 4 : kNoZeroCopy;
}

std::unique_ptr<RemoteKey> ShmEndpoint::unpack(Bytes key, AccessMethod method) {
  return method == AccessMethod::kSingleCopy ? unpack_single_copy_key(key) : nullptr;
}

}  // namespace sluice
