#include "opal/fabric/mailbox.h"

#include <algorithm>

namespace sluice {

static_assert(std::atomic<Mailboxes::Stamp>::is_always_lock_free);

MailReceiver::MailReceiver() : memory_("sluice-mail", sizeof(Mailboxes)) {}

uint32_t MailReceiver::senders() const {
  return memory_.start() ? std::min(shared().claims.load(), Mailboxes::kBoxes) : 0;
}

const Mailboxes::Slot* MailReceiver::waiting(uint32_t box) const {
  const Mailboxes::Slot& slot = shared().boxes[box].slots[collected_[box] % Mailboxes::kSlots];
  __builtin_prefetch(&slot.message[kCacheLine]);  // where a lone accumulate ends
  return slot.stamp.load().number == static_cast<uint16_t>(collected_[box] + 1) ? &slot : nullptr;
}

// Looking for a second message would hold up the answer to the first by a cache miss.
unsigned MailReceiver::collect(Receiver& receiver) {
  unsigned delivered = 0;
  for (uint32_t box = 0, boxes = senders(); box < boxes; ++box) {
    const Mailboxes::Slot* slot = waiting(box);
    if (!slot) continue;
    receiver.receive({slot->message.data(), slot->stamp.load().bytes});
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
  mapping_ = map_offered(receiver_, sizeof(Mailboxes));
  shared_ = reinterpret_cast<Mailboxes*>(mapping_.start());
  if (!shared_) return;
  const uint32_t claim = shared_->claims++;
  if (claim < Mailboxes::kBoxes) box_ = &shared_->boxes[claim];
}

MailSender::Posted MailSender::post(Bytes message) {
  if (message.size() > Mailboxes::kLongestMessage) return Posted::kNo;
  if (!box_) {
    if (++declined_ == kMessagesBeforeClaim) claim_box();
    return Posted::kNo;
  }
  if (full()) collected_ = box_->collected.load(std::memory_order_acquire);
  if (full()) return Posted::kNo;
  Mailboxes::Slot& slot = box_->slots[posted_ % Mailboxes::kSlots];
  std::ranges::copy(message, slot.message.begin());
  slot.stamp = {++posted_, static_cast<uint16_t>(message.size())};
  return shared_->asleep && shared_->asleep.exchange(false) ? Posted::kToSleeper : Posted::kYes;
}

}  // namespace sluice
