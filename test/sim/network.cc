#include "test/sim/network.h"

#include <algorithm>
#include <set>

#include "test/sim/billing.h"

namespace sim {
namespace {

using sluice::Bytes;
using sluice::Completion;
using sluice::Lane;
using sluice::Outcome;
using sluice::Reach;
using sluice::RemoteMemory;
using Action = Scheduler::Action;
using Copy = std::shared_ptr<std::vector<std::byte>>;

Copy copy_of(Bytes bytes) {
  return std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
}

struct Key final : sluice::RemoteKey {
  Key(uint64_t registration, Reach way) : number(registration), reach(way) {}

  uint64_t number;
  Reach reach;
};

const Key& key_of(RemoteMemory memory) { return *static_cast<const Key*>(memory.key); }

uint64_t after_atomic(const sluice::NativeAtomic& atomic, uint64_t held) {
  using sluice::Op;
  if (atomic.effect.action == sluice::Action::kCompareSwap) {
    return held == atomic.expected ? atomic.operand : held;
  }
  switch (atomic.effect.op) {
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

class Network::Port final : public sluice::Port {
 public:
  Port(Network& network, int owner, sluice::Receiver& receiver, const Action& wake)
      : process(owner),
        network_(network),
        receiver_(receiver),
        wake_(wake),
        number_(network.ports_.size()) {
    const Billing billing(kNobody);
    network_.ports_.push_back(this);
  }

  std::vector<std::byte> address() const override {
    return *copy_of(std::as_bytes(std::span(&number_, 1)));
  }
  sluice::Endpoint& connect(Bytes address, bool same_node) override;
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

  void receive(int from, Bytes message) {
    const auto header = sluice::load<sluice::wire::Header>(message.data());
    network_.scheduler_.record(
        "receive: by, from, kind, sequence",
        {uint64_t(process), uint64_t(from), uint64_t(header.kind), header.sequence});
    network_.ledger_.delivered(from, process, header);
    call_back([&] { receiver_.receive(message); });
  }
  void complete(Completion& done) {
    call_back([&] { done.completed(true); });
  }
  void require_outside_callback() const {
    require(!in_callback_, "process ", process, " calls the fabric from a callback");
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
  Endpoint(Network& network, Port& own, Port& peer, Lane lane)
      : network_(network),
        own_(own),
        peer_(peer),
        lane_(lane),
        takes_keys_(!network.happens(network.weather_.refusal_odds)) {}

  Lane lane() const override { return lane_; }
  std::string transports() const override { return "simulation"; }
  std::string failure() const override { return {}; }
  void probe() override {}

  Outcome send(Bytes message, const sluice::Registration* registration, Completion& done) override {
    const Billing billing(kNobody);
    note_send(message, message.size());
    if (registration) {
      network_.resolve(static_cast<const Registration*>(registration)->number,
                       reinterpret_cast<uint64_t>(message.data()), message.size());
    }
    return carry(message, done, [this](const Copy& copy) {
      peer_.when_polled([this, copy] { peer_.receive(own_.process, *copy); });
    });
  }

  uint64_t least_loan() const override { return network_.weather_.least_loan; }

  // The loan is read as the message leaves, which may be long after this call.
  Outcome send_with_loan(Bytes head, Bytes loan, Completion& done) override {
    const Billing billing(kNobody);
    require(loan.size() >= least_loan(), "a loan that the endpoint does not take");
    note_send(head, head.size() + loan.size());
    return carry(head, done, [this, loan](const Copy& start) {
      const Copy whole = copy_of(*start);
      whole->insert(whole->end(), loan.begin(), loan.end());
      peer_.when_polled([this, whole] { peer_.receive(own_.process, *whole); });
    });
  }

  std::unique_ptr<sluice::RemoteKey> unpack(Bytes key, Reach reach) override {
    if (!takes_keys_) return nullptr;
    return std::make_unique<Key>(sluice::load<uint64_t>(key.data()), reach);
  }

  Outcome put(Bytes from, RemoteMemory into, Completion& done) override {
    const Billing billing(kNobody);
    if (refuses("put: by, to, bytes", from.size())) return Outcome::kFailed;
    const auto write = [this, key = key_of(into).number, address = into.address](Bytes bytes) {
      std::copy(bytes.begin(), bytes.end(), network_.resolve(key, address, bytes.size()));
    };
    if (key_of(into).reach == Reach::kSingleCopy) {
      write(from);
      return Outcome::kDone;
    }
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
    if (key_of(from).reach == Reach::kSingleCopy) {
      std::ranges::copy(*read(), into.begin());
      return Outcome::kDone;
    }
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
    const uint32_t width = sluice::packed_bytes(atomic.effect.element);
    own_.require_outside_callback();
    require(cell.address % width == 0, "a misaligned atomic");
    require(key_of(cell).reach == Reach::kRdma, "an atomic with a single-copy key");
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
    network_.ledger_.sent(own_.process, peer_.process, header, bytes > sizeof header);
    ++network_.messages_;
  }

  bool refuses(const char* what, size_t bytes) {
    own_.require_outside_callback();
    network_.scheduler_.record(what, {uint64_t(own_.process), uint64_t(peer_.process), bytes});
    return network_.happens(network_.weather_.refusal_odds);
  }

  void at_peer(Action action) {
    lane_ == Lane::kMessages ? peer_.when_polled(std::move(action))
                             : network_.later(std::move(action));
  }

  // A buffer may be read at any time until its call ends, so it is read first and last.
  template <class Leave>
  Outcome carry(Bytes buffer, Completion& done, Leave leave) {
    own_.require_outside_callback();
    const Copy copy = copy_of(buffer);
    const auto end = [this, buffer, copy, &done] {
      require(std::memcmp(buffer.data(), copy->data(), buffer.size()) == 0, "process ",
              own_.process, " changed a buffer that the fabric still had");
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
  Port& own_;
  Port& peer_;
  Lane lane_;
  bool takes_keys_;
  uint64_t puts_ = 0;
  std::set<uint64_t> unlanded_;
  std::vector<Flush> flushes_;
};

sluice::Endpoint& Network::Port::connect(Bytes address, bool same_node) {
  const Billing billing(kNobody);
  require_outside_callback();
  Port& peer = *network_.ports_.at(sluice::load<uint64_t>(address.data()));
  const Lane lane = same_node ? Lane::kSameNode : network_.weather_.lane;
  return *endpoints_.emplace_back(std::make_unique<Endpoint>(network_, *this, peer, lane));
}

class Network::Fabric final : public sluice::Fabric {
 public:
  Fabric(Network& network, int process, Action wake)
      : network_(network), process_(process), wake_(std::move(wake)) {}

  std::unique_ptr<sluice::Registration> enroll(std::span<std::byte> memory, Reach) override {
    const Billing billing(kNobody);
    if (network_.happens(network_.weather_.refusal_odds)) return nullptr;
    return std::make_unique<Registration>(network_, memory);
  }

  std::unique_ptr<sluice::Port> open_port(sluice::Receiver& receiver) override {
    const Billing billing(kNobody);
    return std::make_unique<Port>(network_, process_, receiver, wake_);
  }

 private:
  Network& network_;
  int process_;
  Action wake_;
};

Network::Network(Scheduler& scheduler, const Weather& weather, Ledger ledger)
    : scheduler_(scheduler), weather_(weather), ledger_(std::move(ledger)) {}

std::unique_ptr<sluice::Fabric> Network::attach(int process, Action wake) {
  return std::make_unique<Fabric>(*this, process, std::move(wake));
}

void Network::later(Action action) {
  scheduler_.after(weather_.delays.draw(scheduler_.random), std::move(action));
}

std::byte* Network::resolve(uint64_t key, uint64_t address, size_t bytes) const {
  const auto found = registered_.find(key);
  require(found != registered_.end(), "the fabric reaches memory that is no longer registered");
  const std::span<std::byte> memory = found->second;
  const uint64_t offset = address - reinterpret_cast<uint64_t>(memory.data());
  require(offset <= memory.size() && bytes <= memory.size() - offset,
          "the fabric reaches outside a registration");
  return memory.data() + offset;
}

void Network::require_settled() const {
  ledger_.require_all_returned();
  require(unlanded_puts_ == 0, unlanded_puts_, " puts never landed");
  require(registered_.empty(), registered_.size(), " registrations were never ended");
}

}  // namespace sim
