// A transport within one process, for real threads. Every other call ends in a later progress(),
// and only then touches its buffers.
#pragma once

#include <sys/eventfd.h>

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>

#include "opal/memory/mapping.h"
#include "opal/transport/transport.h"

namespace memory_transport {

using namespace sluice;

// Any thread may post. Its address is a pointer to it.
class Mailbox {
 public:
  using Letters = std::vector<std::vector<std::byte>>;

  void post(Bytes message, Bytes payload = {}) {
    const std::lock_guard lock(mutex_);
    auto& letter = letters_.emplace_back(message.begin(), message.end());
    letter.insert(letter.end(), payload.begin(), payload.end());
    if (std::exchange(armed_, false)) eventfd_write(descriptor(), 1);
  }

  Letters take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(letters_, {});
  }

  bool arm() {
    const std::lock_guard lock(mutex_);
    eventfd_t rings = 0;
    eventfd_read(descriptor(), &rings);
    return armed_ = letters_.empty();
  }

  int descriptor() const { return bell_.number(); }

 private:
  std::mutex mutex_;
  Letters letters_;
  bool armed_ = false;
  Descriptor bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

// The calls of one interface that have not ended. They end in order, so a flush has nothing to do.
class Backlog {
 public:
  Outcome start(std::function<void()> work, Completion& done) {
    if (++started_ % 2 == 0 && calls_.empty()) {
      work();
      return Outcome::kDone;
    }
    calls_.emplace_back(std::move(work), &done);
    return Outcome::kPending;
  }

  size_t finish() {
    const auto calls = std::exchange(calls_, {});
    for (const auto& [work, done] : calls) {
      work();
      done->completed(true);
    }
    return calls.size();
  }

  bool empty() const { return calls_.empty(); }

 private:
  std::vector<std::pair<std::function<void()>, Completion*>> calls_;
  uint64_t started_ = 0;
};

class MemoryEndpoint : public Endpoint {
 public:
  MemoryEndpoint(Backlog& backlog, Mailbox& peer, LinkKind link)
      : backlog_(backlog), peer_(peer), link_kind_(link) {}

  LinkKind link() const override { return link_kind_; }
  std::string transports() const override { return "memory"; }
  std::string failure() const override { return {}; }
  void probe() override {}

  Outcome send(const Outgoing& message, Completion& done) override {
    return backlog_.start([this, message] { peer_.post(message.head, message.payload); }, done);
  }
  uint64_t least_zero_copy() const override {
    return link_kind_ == LinkKind::kMessages ? 2048 : kNoZeroCopy;
  }
  std::unique_ptr<RemoteKey> unpack(Bytes, AccessMethod) override {
    return std::make_unique<Key>();
  }
  Outcome put(Bytes from, RemoteMemory into, Completion& done) override {
    return backlog_.start([=] { std::memcpy(at(into), from.data(), from.size()); }, done);
  }
  Outcome get(std::span<std::byte> into, RemoteMemory from, Completion& done) override {
    return backlog_.start([=] { std::memcpy(into.data(), at(from), into.size()); }, done);
  }
  Outcome atomic(NativeAtomic&, RemoteMemory, Completion&) override { return Outcome::kFailed; }
  Outcome flush(Completion& done) override {
    return backlog_.start([] {}, done);
  }

 private:
  struct Key final : RemoteKey {
    bool copy(Action action, std::span<std::byte> local, uint64_t address) const override {
      void* remote = at({this, address});
      const bool puts = action == Action::kPut;
      std::memcpy(puts ? remote : local.data(), puts ? local.data() : remote, local.size());
      return true;
    }
  };

  static void* at(RemoteMemory memory) { return reinterpret_cast<void*>(memory.address); }

  Backlog& backlog_;
  Mailbox& peer_;
  LinkKind link_kind_;
};

// How all ranks' interfaces treat a sleeping thread.
enum class Hearing : uint8_t { kWakes, kSaysThatItIsDeaf, kDeafInSecret };
inline std::atomic<Hearing> hearing{Hearing::kWakes};

class MemoryInterface final : public Interface {
 public:
  MemoryInterface(Mailbox& mailbox, Receiver& receiver, LinkKind link)
      : mailbox_(mailbox), receiver_(receiver), link_kind_(link) {}

  static std::vector<std::byte> address_of(const Mailbox& mailbox) {
    std::vector<std::byte> bytes(sizeof(uintptr_t));
    store(bytes.data(), reinterpret_cast<uintptr_t>(&mailbox));
    return bytes;
  }

  std::vector<std::byte> address() const override { return address_of(mailbox_); }
  Endpoint& connect(Bytes address, bool) override {
    return endpoints_.emplace_back(backlog_, *load<Mailbox*>(address.data()), link_kind_);
  }

  // Newest first, as the engine may not rely on order.
  unsigned progress() override {
    const Mailbox::Letters letters = mailbox_.take();
    for (size_t i = letters.size(); i-- > 0;) receiver_.receive(letters[i]);
    return letters.size() + backlog_.finish();
  }

  bool wakes() const override { return hearing != Hearing::kSaysThatItIsDeaf; }
  int descriptor() const override {
    if (!wakes()) return -1;
    return hearing == Hearing::kWakes ? mailbox_.descriptor() : silent_.number();
  }
  bool arm() override { return mailbox_.arm() && backlog_.empty(); }

 private:
  Mailbox& mailbox_;
  Receiver& receiver_;
  LinkKind link_kind_;
  Backlog backlog_;
  std::deque<MemoryEndpoint> endpoints_;
  Descriptor silent_{eventfd(0, EFD_CLOEXEC)};
};

// How registering goes, in all ranks.
inline std::atomic<size_t> key_bytes{4};
inline std::atomic<int> registrations_to_refuse{0};

// The mailboxes, one for each interface, outlive every transport that posts to them.
class MemoryTransport final : public Transport {
 public:
  MemoryTransport(std::deque<Mailbox>& mailboxes, LinkKind link)
      : mailboxes_(mailboxes), link_kind_(link) {}

  std::unique_ptr<Interface> open_interface(Receiver& receiver) override {
    return std::make_unique<MemoryInterface>(mailboxes_.emplace_back(), receiver, link_kind_);
  }
  std::unique_ptr<Registration> register_memory(std::span<std::byte>, AccessMethod) override {
    return registrations_to_refuse > 0 && registrations_to_refuse-- > 0 ? nullptr
                                                                        : std::make_unique<Key>();
  }

 private:
  struct Key final : Registration {
    Bytes key() const override { return bytes; }
    std::vector<std::byte> bytes = std::vector<std::byte>(key_bytes);
  };

  std::deque<Mailbox>& mailboxes_;
  LinkKind link_kind_;
};

}  // namespace memory_transport
