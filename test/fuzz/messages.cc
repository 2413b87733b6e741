// A worker with one window. An input is a series of steps: messages from peers that obey no rule,
// between the calls of an application that does.
#include "opal/channel/worker.h"
#include "test/fuzz/target.h"
#include "test/unit/memory_transport.h"

using namespace memory_transport;

namespace {

constexpr Rank kRanks = 3;
constexpr uint64_t kBudget = 2048;  // two replies and two held batches
constexpr uint32_t kBatchBytes = 256;

class QuietRuntime final : public Runtime {
 public:
  Nanos now() override { return now_ += kMillisecond; }
  void log(const std::string&) override {}
  void poll() override {}
  void yield() override {}
  void complete(Request*, Cause) override {}
  void abort_job() override { std::abort(); }

 private:
  Nanos now_ = 0;
};

// Each grant waits for a post of the application's.
struct Posts final : EpochRules {
  bool grant(Rank, wire::Flags) override { return open > 0; }
  void close(Rank, wire::Flags) override { --open; }
  bool holds_grant(Rank) const override { return false; }
  void receive_notice(const wire::Header&) override {}
  void answer_notices() override {}
  bool awaited() const override { return false; }
  std::string describe(Rank) const override { return {}; }

  int open = 0;
};

class Owner {
 public:
  explicit Owner(uint32_t first_sequence)
      : worker_(std::make_unique<Worker>(
            runtime_, transport_, directory_,
            Worker::Setup{0, kBudget, kBatchBytes, 4 * kMillisecond, false})),
        set_({0, kBatchBytes, 4, first_sequence}, 0, control_, Regions(arena_.open(512, 509)),
             Progression(kRanks, [](size_t rank) { return rank; }), {&context_, 1}) {
    context_->interfaces[Medium::kNetwork] = worker_->open_interface(transport_);
    const auto address_list = Directory::pack_addresses({MemoryInterface::address_of(peers_)});
    for (Rank rank = 0; rank < kRanks; ++rank) directory_.learn(rank, address_list);
    // For routed batches: this rank, one whose memory it maps, and one that it forwards to.
    set_.state().local = {{0, &control_}, {1, &peer_control_, arena_.open(1200, 100)}, {2}};
    set_.state().rules = &posts_;
    worker_->add_window(set_);
  }

  ~Owner() {
    worker_->remove_window(set_);
    set_.close();
    const Guard guard(worker_->mutex());
    while (worker_->poll() > 0) continue;
    fuzz::require(context_->pools.in_use() == 0, "every buffer returns");
    fuzz::require(worker_->failure().empty(), "no message makes the worker fail");
  }

  void step(fuzz::Input& input) {
    const auto choice = input.take<uint8_t>();
    std::unique_lock lock(worker_->mutex());
    Channel& channel = set_.channel(1 + (choice >> 7));
    switch (choice % 8) {
      case 0: mailboxes_[0].post(input.bytes(input.take<uint16_t>() % 512)); break;
      case 1:
        worker_->poll();
        worker_->unlock_and_register(lock);
        break;
      case 2: issue(channel, {Action::kPut}, 1 + input.take<uint8_t>() % 64); break;
      case 3: issue(channel, {Action::kGet}, 1 + input.take<uint8_t>() % 64); break;
      case 4: channel.flush(); break;
      case 5: ++control_.phase; break;
      case 6: ++posts_.open; break;
      default: channel.notify(nullptr, {}); break;
    }
    for (const auto& sent : peers_.take()) {
      fuzz::require(sent.size() <= kBatchBytes, "no answer is longer than a batch");
    }
    fuzz::require(context_->pools.peak() <= kBudget + 4 * kBatchBytes,
                  "buffers stay within the budget");
  }

 private:
  void issue(Channel& channel, OpKind kind, uint32_t bytes) {
    const Outbox::Room room = channel.batcher().make_room({128, 128, bytes});
    if (room == Outbox::Room::kNoBuffer) worker_->reclaim();
    if (room != Outbox::Room::kReady) return;
    wire::Writer& writer = channel.outbox().writer();
    std::fill_n(writer.add({kind, wire::Form::kPlain, bytes}, 0), kind.operand_bytes(bytes),
                std::byte{2});
    if (kind.fetches()) writer.expect(results_.last(bytes).data(), bytes);
  }

  fuzz::Arena arena_;
  std::span<std::byte> results_ = arena_.open(1536, 64);
  QuietRuntime runtime_;
  std::deque<Mailbox> mailboxes_;
  Mailbox peers_;
  MemoryTransport transport_{mailboxes_, LinkKind::kRdma};
  Directory directory_;
  std::unique_ptr<Worker> worker_;
  WorkerContext* context_ = &worker_->context();
  Posts posts_;
  Control control_;
  Control peer_control_;
  ChannelSet set_;
};

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Input input(data, size);
  Owner owner(input.take<int8_t>());
  while (!input.empty()) owner.step(input);
  return 0;
}
