// A fabric within one process, for real threads. Every other call ends in a later progress(), and
// only then touches its buffers.
#pragma once

#include <sys/eventfd.h>

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>

#include "opal/fabric/fabric.h"
#include "opal/memory/mapping.h"

namespace memory_fabric {

using namespace sluice;

// Any thread may post. Its address is a pointer to it.
class Mailbox {
 public:
  using Letters = std::vector<std::vector<std::byte>>;

  void post(Bytes message, Bytes loan = {}) {
    const std::lock_guard lock(mutex_);
    auto& letter = letters_.emplace_back(message.begin(), message.end());
    letter.insert(letter.end(), loan.begin(), loan.end());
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

// The calls of one port that have not ended. They end in order, so a flush has nothing to do.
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
  MemoryEndpoint(Backlog& backlog, Mailbox& peer, Lane lane)
      : backlog_(backlog), peer_(peer), lane_(lane) {}

  Lane lane() const override { return lane_; }
  std::string transports() const override { return "memory"; }
  std::string failure() const override { return {}; }
  void probe() override {}

  Outcome send(Bytes message, const Registration*, Completion& done) override {
    return backlog_.start([this, message] { peer_.post(message); }, done);
  }
  uint64_t least_loan() const override { return lane_ == Lane::kMessages ? 2048 : kNoLoans; }
  Outcome send_with_loan(Bytes head, Bytes loan, Completion& done) override {
    return backlog_.start([this, head, loan] { peer_.post(head, loan); }, done);
  }
  std::unique_ptr<RemoteKey> unpack(Bytes, Reach) override { return std::make_unique<RemoteKey>(); }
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
  static void* at(RemoteMemory memory) { return reinterpret_cast<void*>(memory.address); }

  Backlog& backlog_;
  Mailbox& peer_;
  Lane lane_;
};

class MemoryPort final : public Port {
 public:
  MemoryPort(Mailbox& mailbox, Receiver& receiver, Lane lane)
      : mailbox_(mailbox), receiver_(receiver), lane_(lane) {}

  static std::vector<std::byte> address_of(const Mailbox& mailbox) {
    std::vector<std::byte> bytes(sizeof(uintptr_t));
    store(bytes.data(), reinterpret_cast<uintptr_t>(&mailbox));
    return bytes;
  }

  std::vector<std::byte> address() const override { return address_of(mailbox_); }
  Endpoint& connect(Bytes address, bool) override {
    return endpoints_.emplace_back(backlog_, *load<Mailbox*>(address.data()), lane_);
  }

  // Newest first, as the engine may not rely on order.
  unsigned progress() override {
    const Mailbox::Letters letters = mailbox_.take();
    for (size_t i = letters.size(); i-- > 0;) receiver_.receive(letters[i]);
    return letters.size() + backlog_.finish();
  }

  int descriptor() const override { return mailbox_.descriptor(); }
  bool arm() override { return mailbox_.arm() && backlog_.empty(); }

 private:
  Mailbox& mailbox_;
  Receiver& receiver_;
  Lane lane_;
  Backlog backlog_;
  std::deque<MemoryEndpoint> endpoints_;
};

// The mailboxes, one for each port, outlive every fabric that posts to them.
class MemoryFabric final : public Fabric {
 public:
  MemoryFabric(std::deque<Mailbox>& mailboxes, Lane lane) : mailboxes_(mailboxes), lane_(lane) {}

  std::unique_ptr<Port> open_port(Receiver& receiver) override {
    return std::make_unique<MemoryPort>(mailboxes_.emplace_back(), receiver, lane_);
  }
  std::unique_ptr<Registration> enroll(std::span<std::byte>, Reach) override {
    return std::make_unique<Key>();
  }

 private:
  struct Key final : Registration {
    Bytes key() const override { return std::as_bytes(std::span("key")); }
  };

  std::deque<Mailbox>& mailboxes_;
  Lane lane_;
};

}  // namespace memory_fabric
