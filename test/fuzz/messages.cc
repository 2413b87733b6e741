// A worker with one window. An input is a series of steps: messages from peers that obey no rule,
// between the calls of an application that does.
#include "opal/channel/channel_set.h"
#include "test/fuzz/target.h"
#include "test/unit/memory_fabric.h"

using namespace memory_fabric;

namespace {

constexpr Rank kRanks = 3;
constexpr uint64_t kBudget = 2048;  // two replies and two held batches
constexpr uint32_t kBatchBytes = 256;

class QuietHost final : public Host {
 public:
  Nanos now() override { return now_ += kMillisecond; }
  void say(const std::string&) override {}
  void poll() override {}
  void yield() override {}
  void complete(Request*, Cause) override {}
  void abort_job() override { std::abort(); }

 private:
  Nanos now_ = 0;
};

class Owner {
 public:
  explicit Owner(uint32_t first_sequence)
      : worker_(std::make_unique<Worker>(
            host_, fabric_, directory_,
            Worker::Setup{0, kBudget, kBatchBytes, 4 * kMillisecond, false})),
        set_({0, kBatchBytes, 4, first_sequence}, 0, control_, Regions(arena_.open(512, 509)),
             Progression(kRanks, [](size_t rank) { return rank; }), {&worker_, 1}) {
    const auto card = Directory::make_card({MemoryPort::address_of(peers_)});
    auto cards = std::make_shared<std::vector<std::byte>>();
    for (Rank rank = 0; rank < kRanks; ++rank)
      cards->insert(cards->end(), card.begin(), card.end());
    directory_.learn(set_.names, cards);
    set_.open();
  }

  ~Owner() {
    set_.close();
    while (worker_->poll() > 0) continue;
    fuzz::require(worker_->station.depot.in_use() == 0, "every buffer returns");
    fuzz::require(worker_->failure().empty(), "no message makes the worker fail");
  }

  void step(fuzz::Input& input) {
    const auto choice = input.take<uint8_t>();
    Channel& channel = set_.channel(1 + (choice >> 7));
    switch (choice % 8) {
      case 0: mailboxes_[0].post(input.bytes(input.take<uint16_t>() % 512)); break;
      case 1: worker_->poll(); break;
      case 2: issue(channel, {Action::kPut}, 1 + input.take<uint8_t>() % 64); break;
      case 3: issue(channel, {Action::kGet}, 1 + input.take<uint8_t>() % 64); break;
      case 4: channel.flush(); break;
      case 5: ++control_.fences_passed; break;
      case 6: ++channel.inbox.posts; break;
      default: channel.notify(nullptr); break;
    }
    for (const auto& sent : peers_.take()) {
      fuzz::require(sent.size() <= kBatchBytes, "no answer is longer than a batch");
    }
    fuzz::require(worker_->station.depot.peak() <= kBudget, "buffers stay within the budget");
  }

 private:
  void issue(Channel& channel, Effect effect, uint32_t bytes) {
    if (!channel.make_room({128, 128, bytes})) return;
    wire::Writer& writer = channel.outbox.writer;
    std::fill_n(writer.add({effect, wire::Form::kPlain, bytes}, 0), effect.operand_bytes(bytes),
                std::byte{2});
    if (effect.fetches()) writer.expect(results_.last(bytes).data(), bytes);
  }

  fuzz::Arena arena_;
  std::span<std::byte> results_ = arena_.open(1536, 64);
  QuietHost host_;
  std::deque<Mailbox> mailboxes_;
  Mailbox peers_;
  MemoryFabric fabric_{mailboxes_, Lane::kHardware};
  Directory directory_;
  std::unique_ptr<Worker> worker_;
  Control control_;
  ChannelSet set_;
};

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Input input(data, size);
  Owner owner(input.take<int8_t>());
  while (!input.empty()) owner.step(input);
  return 0;
}
