#include "test/sim/network.h"

#include <algorithm>
#include <set>

#include "test/sim/billing.h"

namespace sim {
namespace {

using sluice::AccessMethod;
using sluice::Bytes;
using sluice::Completion;
using sluice::LinkKind;
using sluice::Outcome;
using sluice::RemoteMemory;
using Action = Scheduler::Action;
using Copy = std::shared_ptr<std::vector<std::byte>>;

Copy copy_of(Bytes bytes) {
  return std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
}

struct Key final : sluice::RemoteKey {
  using SingleCopy = std::function<bool(sluice::Action, std::span<std::byte>, uint64_t)>;

  Key(uint64_t registration, SingleCopy by_kernel)
      : number(registration), single_copy(std::move(by_kernel)) {}

  bool copy(sluice::Action action, std::span<std::byte> local, uint64_t address) const override {
    require(single_copy != nullptr, "a single copy with a key for RDMA");
    return single_copy(action, local, address);
  }

  uint64_t number;
  SingleCopy single_copy;
};

const Key& key_of(RemoteMemory memory) {
  const auto& key = *static_cast<const Key*>(memory.key);
  require(!key.single_copy, "RDMA with a single-copy key");
  return key;
}

uint64_t after_atomic(const sluice::NativeAtomic& atomic, uint64_t held) {
  using sluice::Op;
  if (atomic.kind.action == sluice::Action::kCompareSwap) {
    return held == atomic.expected ? atomic.operand : held;
  }
  switch (atomic.kind.op) {
    case Op::kSum:
    case Op::kNone: return held + atomic.operand;
    case Op::kBitAnd: return held & atomic.operand;
    case Op::kBitOr: return held | atomic.operand;
    case Op::kBitXor: return held ^ atomic.operand;
    case Op::kReplace: return atomic.operand;
    default: fail("an atomic that no network has");
  }
}

}  // namespace

class Network::Registration final : public sluice::Registration {
 public:
  Registration(Network& network, std::span<std::byte> memory)
      : number(++network.keys_), network_(network) {
    network_.registered_[number] = memory;
  }
  ~Registration() override { network_.registered_.erase(number); }

  Bytes key() const override { return std::as_bytes(std::span(&number, 1)); }

  const uint64_t number;

 private:
  Network& network_;
};

class Network::Interface final : public sluice::Interface {
 public:
  Interface(Network& network, int owner, sluice::Receiver& receiver, const Action& wake)
      : process(owner),
        network_(network),
        receiver_(receiver),
        wake_(wake),
        number_(network.interfaces_.size()) {
    const Billing billing(kNobody);
    network_.interfaces_.push_back(this);
  }

  std::vector<std::byte> address() const override {
    return *copy_of(std::as_bytes(std::span(&number_, 1)));
  }
  sluice::Endpoint& connect(Bytes address, bool same_host) override;
  int descriptor() const override { return -1; }
  bool arm() override { return false; }

  unsigned progress() override {
    require_outside_callback();
    network_.scheduler_.note_effort();
    if (ready_.empty()) return 0;
    const Billing billing(kNobody);
    model::Random& random = network_.scheduler_.random;
    const int events = random.one_in(4) ? 1 : static_cast<int>(ready_.size());
    for (int i = 0; i < events; ++i) {
      const Action action = std::move(ready_.front());
      ready_.pop_front();
      action();
    }
    return events;
  }

  // `action` runs in the first progress() after a delay.
  void when_polled(Action action) {
    network_.later([this, action = std::move(action)]() mutable {
      ready_.push_back(std::move(action));
      wake_();
    });
  }

  Ledger::End end() const { return {process, number_}; }

  void receive(Ledger::End from, Bytes message) {
    const auto header = sluice::load<sluice::wire::Header>(message.data());
    network_.scheduler_.record(
        "receive: by, from, kind, sequence",
        {uint64_t(process), uint64_t(from.process), uint64_t(header.kind), header.sequence});
    network_.ledger_.delivered(from, end(), header);
    call_back([&] { receiver_.receive(message); });
  }
  void complete(Completion& done) {
    call_back([&] { done.completed(true); });
  }
  void require_outside_callback() const {
    require(!in_callback_, "process ", process, " calls the transport from a callback");
  }

  const int process;

 private:
  template <class Callback>
  void call_back(Callback callback) {
    const Billing billing(process);
    in_callback_ = true;
    callback();
    in_callback_ = false;
  }

  Network& network_;
  sluice::Receiver& receiver_;
  const Action& wake_;
  const uint64_t number_;
  std::vector<std::unique_ptr<sluice::Endpoint>> endpoints_;
  std::deque<Action> ready_;
  bool in_callback_ = false;
};

class Network::Endpoint final : public sluice::Endpoint {
 public:
  Endpoint(Network& network, Interface& own, Interface& peer, LinkKind link)
      : network_(network),
        own_(own),
        peer_(peer),
        link_kind_(link),
        takes_keys_(!network.happens(network.weather_.refusal_odds)) {}

  LinkKind link() const override { return link_kind_; }
  std::string transports() const override { return "simulation"; }
  std::string failure() const override { return {}; }
  void probe() override {}

  // The payload is read as the message leaves, which may be long after this call.
  Outcome send(const sluice::Outgoing& message, Completion& done) override {
    const Billing billing(kNobody);
    const Bytes head = message.head;
    const Bytes payload = message.payload;
    require(payload.empty() || payload.size() >= least_zero_copy(), "a payload that is too short");
    note_send(head, head.size() + payload.size());
    if (message.registration) {
      network_.resolve(static_cast<const Registration*>(message.registration)->number,
                       reinterpret_cast<uint64_t>(head.data()), head.size());
    }
    return carry(head, done, [this, payload](const Copy& start) {
      const Copy whole = payload.empty() ? start : copy_of(*start);
      whole->insert(whole->end(), payload.begin(), payload.end());
      peer_.when_polled([this, whole] { peer_.receive(own_.end(), *whole); });
    });
  }

  uint64_t least_zero_copy() const override { return network_.weather_.least_zero_copy; }

  std::unique_ptr<sluice::RemoteKey> unpack(Bytes key, AccessMethod method) override {
    if (!takes_keys_) return nullptr;
    const auto number = sluice::load<uint64_t>(key.data());
    if (method == AccessMethod::kRdma) return std::make_unique<Key>(number, nullptr);
    return std::make_unique<Key>(number, [this, number](auto action, auto local, uint64_t address) {
      const Billing billing(kNobody);
      if (refuses("single copy: by, with, bytes", local.size())) return false;
      std::byte* remote = network_.resolve(number, address, local.size());
      const bool puts = action == sluice::Action::kPut;
      std::memcpy(puts ? remote : local.data(), puts ? local.data() : remote, local.size());
      return true;
    });
  }

  Outcome put(Bytes from, RemoteMemory into, Completion& done) override {
    const Billing billing(kNobody);
    if (refuses("put: by, to, bytes", from.size())) return Outcome::kFailed;
    const auto write = [this, key = key_of(into).number, address = into.address](Bytes bytes) {
      std::copy(bytes.begin(), bytes.end(), network_.resolve(key, address, bytes.size()));
    };
    const uint64_t number = *unlanded_.insert(++puts_).first;
    ++network_.unlanded_puts_;
    return carry(from, done, [this, write, number](const Copy& copy) {
      at_peer([this, write, number, copy] {
        write(*copy);
        landed(number);
      });
    });
  }

  Outcome get(std::span<std::byte> into, RemoteMemory from, Completion& done) override {
    const Billing billing(kNobody);
    if (refuses("get: by, from, bytes", into.size())) return Outcome::kFailed;
    const auto read = [this, key = key_of(from).number, address = from.address, into] {
      return copy_of({network_.resolve(key, address, into.size()), into.size()});
    };
    at_peer([this, read, into, &done] {
      own_.when_polled([this, copy = read(), into, &done] {
        std::ranges::copy(*copy, into.begin());
        own_.complete(done);
      });
    });
    return Outcome::kPending;
  }

  Outcome atomic(sluice::NativeAtomic& atomic, RemoteMemory cell, Completion& done) override {
    const Billing billing(kNobody);
    const uint32_t width = sluice::packed_bytes(atomic.kind.element);
    own_.require_outside_callback();
    require(cell.address % width == 0, "a misaligned atomic");
    at_peer([this, &atomic, &done, width, key = key_of(cell).number, address = cell.address] {
      std::byte* memory = network_.resolve(key, address, width);
      uint64_t held = 0;
      std::memcpy(&held, memory, width);
      const uint64_t next = after_atomic(atomic, held);
      std::memcpy(memory, &next, width);
      own_.when_polled([this, &atomic, &done, held] {
        atomic.fetched = held;
        own_.complete(done);
      });
    });
    return Outcome::kPending;
  }

  Outcome flush(Completion& done) override {
    const Billing billing(kNobody);
    own_.require_outside_callback();
    if (unlanded_.empty()) return Outcome::kDone;
    flushes_.push_back({puts_, &done});
    return Outcome::kPending;
  }

 private:
  struct Flush {
    uint64_t last_put;
    Completion* done;
  };

  void note_send(Bytes head, size_t bytes) {
    const auto header = sluice::load<sluice::wire::Header>(head.data());
    network_.scheduler_.record(
        "send: from, to, window, kind, flags, sequence, applied, bytes",
        {uint64_t(own_.process), uint64_t(peer_.process), header.window % 1000,
         uint64_t(header.kind), header.flags, header.sequence, header.applied, bytes});
    network_.ledger_.sent(own_.end(), peer_.end(), header, bytes > sizeof header);
    ++network_.messages_;
  }

  bool refuses(const char* what, size_t bytes) {
    own_.require_outside_callback();
    network_.scheduler_.record(what, {uint64_t(own_.process), uint64_t(peer_.process), bytes});
    return network_.happens(network_.weather_.refusal_odds);
  }

  void at_peer(Action action) {
    link_kind_ == LinkKind::kMessages ? peer_.when_polled(std::move(action))
                                      : network_.later(std::move(action));
  }

  // A buffer may be read at any time until its call ends, so it is read first and last.
  template <class Leave>
  Outcome carry(Bytes buffer, Completion& done, Leave leave) {
    own_.require_outside_callback();
    const Copy copy = copy_of(buffer);
    const auto end = [this, buffer, copy, &done] {
      require(std::memcmp(buffer.data(), copy->data(), buffer.size()) == 0, "process ",
              own_.process, " changed a buffer that the transport still had");
      own_.complete(done);
    };
    if (network_.happens(network_.weather_.backlog_odds)) {
      own_.when_polled([this, leave, copy, end] {
        leave(copy);
        own_.when_polled(end);
      });
      return Outcome::kPending;
    }
    leave(copy);
    if (!network_.happens(network_.weather_.lingering_odds)) return Outcome::kDone;
    own_.when_polled(end);
    return Outcome::kPending;
  }

  void landed(uint64_t put) {
    network_.scheduler_.record("landed: from, at",
                               {uint64_t(own_.process), uint64_t(peer_.process)});
    unlanded_.erase(put);
    --network_.unlanded_puts_;
    std::erase_if(flushes_, [this](const Flush& flush) {
      if (!unlanded_.empty() && *unlanded_.begin() <= flush.last_put) return false;
      own_.when_polled([this, done = flush.done] { own_.complete(*done); });
      return true;
    });
  }

  Network& network_;
  Interface& own_;
  Interface& peer_;
  LinkKind link_kind_;
  bool takes_keys_;
  uint64_t puts_ = 0;
  std::set<uint64_t> unlanded_;
  std::vector<Flush> flushes_;
};

sluice::Endpoint& Network::Interface::connect(Bytes address, bool same_host) {
  const Billing billing(kNobody);
  require_outside_callback();
  Interface& peer = *network_.interfaces_.at(sluice::load<uint64_t>(address.data()));
  const LinkKind link = same_host ? LinkKind::kSameHost : network_.weather_.link;
  return *endpoints_.emplace_back(std::make_unique<Endpoint>(network_, *this, peer, link));
}

class Network::Transport final : public sluice::Transport {
 public:
  Transport(Network& network, int process, Action wake)
      : network_(network), process_(process), wake_(std::move(wake)) {}

  std::unique_ptr<sluice::Registration> register_memory(std::span<std::byte> memory,
                                                        AccessMethod) override {
    const Billing billing(kNobody);
    require(sluice::holds_no_lock(sluice::LockLevel::kWindowList), "registering under a lock");
    if (network_.happens(network_.weather_.refusal_odds)) return nullptr;
    return std::make_unique<Registration>(network_, memory);
  }

  std::unique_ptr<sluice::Interface> open_interface(sluice::Receiver& receiver) override {
    const Billing billing(kNobody);
    return std::make_unique<Interface>(network_, process_, receiver, wake_);
  }

 private:
  Network& network_;
  int process_;
  Action wake_;
};

Network::Network(Scheduler& scheduler, const Weather& weather, Ledger ledger)
    : scheduler_(scheduler), weather_(weather), ledger_(std::move(ledger)) {}

std::unique_ptr<sluice::Transport> Network::attach(int process, Action wake) {
  return std::make_unique<Transport>(*this, process, std::move(wake));
}

void Network::later(Action action) {
  scheduler_.after(weather_.delays.draw(scheduler_.random), std::move(action));
}

std::byte* Network::resolve(uint64_t key, uint64_t address, size_t bytes) const {
  const auto found = registered_.find(key);
  require(found != registered_.end(), "the transport reaches memory that is no longer registered");
  const std::span<std::byte> memory = found->second;
  const uint64_t offset = address - reinterpret_cast<uint64_t>(memory.data());
  require(offset <= memory.size() && bytes <= memory.size() - offset,
          "the transport reaches outside a registration");
  return memory.data() + offset;
}

void Network::require_settled() const {
  ledger_.require_all_returned();
  require(unlanded_puts_ == 0, unlanded_puts_, " puts never landed");
  require(registered_.empty(), registered_.size(), " registrations were never ended");
}

}  // namespace sim
