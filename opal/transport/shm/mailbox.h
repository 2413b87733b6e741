// Messages between two interfaces of a host. A mailbox is a ring with one sender, so a message
// moves only its own cache lines, where UCX's queue also moves its counters. A long message is not
// copied at all if it lies in the sender's store, which the receiver maps: the slot then says
// where.
#pragma once

#include <array>
#include <atomic>

#include "opal/memory/segment.h"
#include "opal/transport/transport.h"

namespace sluice {

// What an interface shares with its local peers. All zeros is empty.
struct Mailboxes {
  static constexpr uint32_t kBoxes = 32;  // a poll looks into each that has a sender
  static constexpr uint32_t kSlots = 8;
  static constexpr size_t kLongestMessage = 508;
  static constexpr size_t kApart = 2 * kCacheLine;  // CPUs fetch lines in pairs

  // Tells a slot's message from the one before it there, and from none.
  struct alignas(uint32_t) Stamp {
    uint16_t number;
    uint16_t bytes;
  };
  // In place of a stamp's bytes, these say that the slot holds a Store or a Place.
  static constexpr uint16_t kStore = UINT16_MAX - 1;
  static constexpr uint16_t kPlace = UINT16_MAX;
  struct Store {
    SegmentHandle handle;
    uint64_t bytes;
  };
  struct Place {
    uint64_t offset;
    uint64_t bytes;
  };
  struct alignas(kApart) Slot {
    std::atomic<Stamp> stamp;
    std::array<std::byte, kLongestMessage> message;
  };
  struct Box {
    std::array<Slot, kSlots> slots;
    alignas(kApart) std::atomic<uint16_t> collected;
    std::atomic<bool> store_mapped;
  };

  std::atomic<uint32_t> claims;
  std::atomic<bool> asleep;
  std::array<Box, kBoxes> boxes;
};

class MailReceiver {
 public:
  explicit MailReceiver(bool has_local_peers = true);

  SegmentHandle handle() const { return memory_.handle(); }
  // Delivers at most one message of each sender, and returns how many. One that would reach outside
  // its slot or its store is dropped.
  unsigned collect(Receiver& receiver);
  // False if a message waits. Otherwise the next sender is told to wake the interface.
  bool fall_asleep();

 private:
  Mailboxes& shared() const { return *reinterpret_cast<Mailboxes*>(memory_.start()); }
  uint32_t senders() const;
  const Mailboxes::Slot* waiting(uint32_t box) const;
  void open(uint32_t box, const Mailboxes::Slot& slot, Receiver& receiver);

  SharedMemory memory_;
  std::array<uint16_t, Mailboxes::kBoxes> collected_{};
  struct MappedStore {
    Mapping mapping;
    uint64_t bytes = 0;
  };
  std::array<MappedStore, Mailboxes::kBoxes> stores_;
};

class MailSender {
 public:
  enum class Posted : uint8_t { kNo, kYes, kToSleeper };

  // A box is never given back, so it is kept for a peer that has shown some need.
  static constexpr uint32_t kMessagesBeforeClaim = 16;

  explicit MailSender(SegmentHandle receiver) : receiver_(receiver) {}

  // `store` is as Outgoing::shared. Without one, only a message that fits a slot is taken.
  Posted post(Bytes message, const SharedMemory* store = nullptr);

 private:
  Posted post_in_place(Bytes message, const SharedMemory& store);
  void claim_box();
  bool has_free_slot();
  void fill_slot(Bytes content, uint16_t stamped_bytes);
  Posted look_for_sleeper();
  bool full() const { return static_cast<uint16_t>(posted_ - collected_) == Mailboxes::kSlots; }

  SegmentHandle receiver_;
  uint64_t declined_ = 0;
  Mapping mapping_;
  Mailboxes* shared_ = nullptr;
  Mailboxes::Box* box_ = nullptr;
  uint16_t posted_ = 0;
  uint16_t collected_ = 0;  // as last seen
  bool store_offered_ = false;
  bool store_mapped_ = false;  // as last seen
};

}  // namespace sluice
