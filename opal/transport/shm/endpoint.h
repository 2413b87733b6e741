// The sender's side of a local peer's mailbox. A message that finds its ring full waits in a
// backlog of this endpoint alone, so a peer that has stopped holds up no other.
#pragma once

#include <list>

#include "opal/memory/local_socket.h"
#include "opal/transport/shm/mailbox.h"
#include "opal/transport/transport.h"

namespace sluice {

class ShmEndpoint final : public Endpoint {
 public:
  // What the endpoints of one interface share.
  struct Origin {
    LocalSocket socket;
    bool zero_copy = true;
    uint64_t last_message = socket.address();  // for FragmentHead, from a random start
    std::vector<ShmEndpoint*> backlogged{};
  };

  ShmEndpoint(Origin& origin, Mailbox& mailbox, uint64_t socket);

  // Sends what the rings have room for by now. Returns how many sends ended.
  unsigned retry();
  bool has_backlog() const { return !short_.backlog.empty() || !long_.backlog.empty(); }

  LinkKind link() const override { return LinkKind::kSameHost; }
  std::string transports() const override { return "shm"; }
  std::string failure() const override { return dead_ ? "its process has died" : ""; }
  void probe() override;
  void note_death() override { dead_ = true; }

  Outcome send(const Outgoing& message, Completion& done) override;
  uint32_t longest_whole_message() const override { return Mailbox::kLongestWhole; }
  uint64_t least_zero_copy() const override;

  // A single copy is the key's own work, and there is no RDMA.
  std::unique_ptr<RemoteKey> unpack(Bytes key, AccessMethod method) override;
  Outcome put(Bytes, RemoteMemory, Completion&) override { return Outcome::kFailed; }
  Outcome get(std::span<std::byte>, RemoteMemory, Completion&) override { return Outcome::kFailed; }
  Outcome atomic(NativeAtomic&, RemoteMemory, Completion&) override { return Outcome::kFailed; }
  Outcome flush(Completion&) override { return Outcome::kDone; }

 private:
  // What is left to send of a message.
  struct Unsent {
    size_t size() const { return head.size() + payload.size(); }
    void move_to(std::byte* into, size_t bytes);

    Bytes head;
    Bytes payload;
    Completion* done;
    FragmentHead next{};  // zeros unless it goes in fragments
  };
  template <class Ring>
  struct Lane {
    RingWriter<Ring> writer;
    std::list<Unsent> backlog{};
  };

  template <class Ring>
  Outcome send_on(Lane<Ring>& lane, Unsent message);
  template <class Ring>
  unsigned retry_on(Lane<Ring>& lane);
  template <class Ring>
  bool write(RingWriter<Ring>& writer, Unsent& message);
  void wake_if_asleep();

  Origin& origin_;
  Mailbox& mailbox_;
  uint64_t socket_;
  Lane<Mailbox::ShortRing> short_;
  Lane<Mailbox::LongRing> long_;
  uint32_t retries_ = 0;
  bool dead_ = false;
};

}  // namespace sluice
