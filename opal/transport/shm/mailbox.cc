#include "opal/transport/shm/mailbox.h"

#include <algorithm>

namespace sluice {

static_assert(std::atomic<Mailboxes::Stamp>::is_always_lock_free);

MailReceiver::MailReceiver(bool has_local_peers) {
  if (has_local_peers) memory_ = SharedMemory("sluice-mail", sizeof(Mailboxes));
}

uint32_t MailReceiver::senders() const {
  return memory_.start() ? std::min(shared().claims.load(), Mailboxes::kBoxes) : 0;
}

const Mailboxes::Slot* MailReceiver::waiting(uint32_t box) const {
  const Mailboxes::Slot& slot = shared().boxes[box].slots[collected_[box] % Mailboxes::kSlots];
  __builtin_prefetch(&slot.message[kCacheLine]);  // where a lone accumulate ends
  return slot.stamp.load().number == static_cast<uint16_t>(collected_[box] + 1) ? &slot : nullptr;
}

void MailReceiver::open(uint32_t box, const Mailboxes::Slot& slot, Receiver& receiver) {
  const uint16_t bytes = slot.stamp.load().bytes;
  MappedStore& store = stores_[box];
  if (bytes <= Mailboxes::kLongestMessage) {
    receiver.receive({slot.message.data(), bytes});
  } else if (bytes == Mailboxes::kStore) {
    const auto announced = load<Mailboxes::Store>(slot.message.data());
    store.mapping = map_shared(announced.handle, announced.bytes);
    store.bytes = store.mapping.start() ? announced.bytes : 0;
    shared().boxes[box].store_mapped = store.bytes > 0;
  } else if (bytes == Mailboxes::kPlace) {
    const auto place = load<Mailboxes::Place>(slot.message.data());
    if (place.offset >= store.bytes || place.bytes > store.bytes - place.offset) return;
    const Bytes message{store.mapping.start() + place.offset, place.bytes};
    // Without this, the header and the first records would each wait for the other core in turn.
    constexpr size_t kFetchedAtOnce = 12 * kCacheLine;
    for (size_t at = 0; at < std::min(message.size(), kFetchedAtOnce); at += kCacheLine) {
      __builtin_prefetch(&message[at]);
    }
    receiver.receive(message);
  }
}

// Looking for a second message would hold up the answer to the first by a cache miss.
unsigned MailReceiver::collect(Receiver& receiver) {
  unsigned delivered = 0;
  for (uint32_t box = 0, boxes = senders(); box < boxes; ++box) {
    const Mailboxes::Slot* slot = waiting(box);
    if (!slot) continue;
    open(box, *slot, receiver);
    shared().boxes[box].collected.store(++collected_[box], std::memory_order_release);
    ++delivered;
  }
  return delivered;
}

// This writes and then looks, and so does a sender. One of the two sees the other.
bool MailReceiver::fall_asleep() {
  if (!memory_.start()) return true;
  shared().asleep = true;
  for (uint32_t box = 0, boxes = senders(); box < boxes; ++box) {
    if (waiting(box)) return false;
  }
  return true;
}

void MailSender::claim_box() {
  mapping_ = map_shared(receiver_, sizeof(Mailboxes));
  shared_ = reinterpret_cast<Mailboxes*>(mapping_.start());
  if (!shared_) return;
  const uint32_t claim = shared_->claims++;
  if (claim < Mailboxes::kBoxes) box_ = &shared_->boxes[claim];
}

bool MailSender::has_free_slot() {
  if (!box_) {
    if (++declined_ == kMessagesBeforeClaim) claim_box();
    return false;
  }
  if (full()) collected_ = box_->collected.load(std::memory_order_acquire);
  return !full();
}

void MailSender::fill_slot(Bytes content, uint16_t stamped_bytes) {
  Mailboxes::Slot& slot = box_->slots[posted_ % Mailboxes::kSlots];
  std::ranges::copy(content, slot.message.begin());
  slot.stamp = {++posted_, stamped_bytes};
}

MailSender::Posted MailSender::look_for_sleeper() {
  return shared_->asleep && shared_->asleep.exchange(false) ? Posted::kToSleeper : Posted::kYes;
}

MailSender::Posted MailSender::post(Bytes message, const SharedMemory* store) {
  const bool fits = message.size() <= Mailboxes::kLongestMessage;
  if ((!fits && !store) || !has_free_slot()) return Posted::kNo;
  if (!fits) return post_in_place(message, *store);
  fill_slot(message, message.size());
  return look_for_sleeper();
}

MailSender::Posted MailSender::post_in_place(Bytes message, const SharedMemory& store) {
  if (!std::exchange(store_offered_, true)) {
    // Announces the store. The message itself goes by the network, and that wakes a sleeper.
    const Mailboxes::Store announced{store.handle(), store.bytes()};
    fill_slot(std::as_bytes(std::span(&announced, 1)), Mailboxes::kStore);
    return Posted::kNo;
  }
  store_mapped_ = store_mapped_ || box_->store_mapped;
  if (!store_mapped_) return Posted::kNo;
  const Mailboxes::Place place{static_cast<uint64_t>(message.data() - store.start()),
                               message.size()};
  fill_slot(std::as_bytes(std::span(&place, 1)), Mailboxes::kPlace);
  return look_for_sleeper();
}

}  // namespace sluice
