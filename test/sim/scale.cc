// Measures memory and messages against the number of ranks, and checks their bounds.
// Arguments: rank counts above 16.
#include <new>

#include "test/sim/cells.h"
#include "test/sim/heap.h"

namespace {

using namespace sim;

constexpr int kPeers = 16;
constexpr int64_t kKi = 1024;
constexpr int64_t kMostWindowBytes = 64 * kKi;
constexpr int64_t kBudget = kKi * kKi;
// In all, more than the budget holds from 1,024 ranks on.
constexpr size_t kCellsToEveryPeer = 128;

// Bytes are the most of any rank. Messages are the job's, in both directions, over its ranks.
struct Figures {
  int64_t first_window = 0;
  int64_t further_window = 0;
  int64_t buffers = 0;
  double first_lock_all = 0;
  double lock_all = 0;
  double change_of_mode = 0;  // in the whole job
  double flush_all = 0;
  double unlock_all = 0;
  double fence = 0;
  int64_t hub_window = 0;
  int64_t hub_buffers = 0;
};

class Survey {
 public:
  Survey(Thread& thread, const Network& network, Figures& figures)
      : thread_(thread),
        ranks_(static_cast<int>(thread.size())),
        network_(network),
        figures_(figures) {}

  void run() {
    const int64_t bare = heap();
    Cells first(thread_, sluice::Flavor::kCreate, kCellsToEveryPeer);
    talk_to_some(first);
    const int64_t with_one = heap();
    keep_most(figures_.first_window, with_one - bare);

    Cells further(thread_, sluice::Flavor::kCreate, 1);
    talk_to_some(further);
    figures_.fence = messages_of([&] { further.used_by(thread_).fence(); });
    keep_most(figures_.further_window, heap() - with_one);
    keep_most(figures_.buffers, peak_buffers());
    further.used_by(thread_).close();

    talk_to_all(first);
    alternate(first);
    first.used_by(thread_).close();
  }

 private:
  static void keep_most(int64_t& most, int64_t value) { most = std::max(most, value); }
  int64_t heap() const { return heap_use[thread_.member.number].now; }
  int64_t peak_buffers() const {
    return static_cast<int64_t>(thread_.member.count(sluice::Counter::kPeakBufferBytes));
  }

  template <class Step>
  double messages_of(Step step) {
    const uint64_t before = network_.messages();
    thread_.barrier();
    step();
    thread_.barrier();
    const uint64_t during = network_.messages() - before;
    thread_.barrier();
    return static_cast<double>(during) / ranks_;
  }

  // The peers are spread over the whole job, which is the worst for tables that come in pages.
  void talk_to_some(Cells& cells) {
    Cells::View window = cells.used_by(thread_);
    const int stride = (ranks_ - 1) / kPeers;
    figures_.first_lock_all = messages_of([&] { window.lock_all(); });
    window.unlock_all();
    figures_.lock_all = messages_of([&] { window.lock_all(); });
    figures_.flush_all = messages_of([&] {
      for (int peer = 1; peer <= kPeers; ++peer) {
        window.add((static_cast<int>(thread_.rank()) + peer * stride) % ranks_, 0, kOne);
      }
      window.flush_all();
    });
    require(cells.own[0] == kPeers, "a rank got ", cells.own[0], " of ", kPeers, " accumulates");
    figures_.unlock_all = messages_of([&] { window.unlock_all(); });
  }

  // The last rank takes an exclusive lock, and then a distant one lock_all.
  void alternate(Cells& cells) {
    Cells::View window = cells.used_by(thread_);
    const int rank = static_cast<int>(thread_.rank());
    for (int round = 0; round < 2; ++round) {
      if (rank == ranks_ - 1) {
        window.lock(rank, sluice::rma::LockMode::kExclusive);
        window.unlock(rank);
      }
      thread_.barrier();
      figures_.change_of_mode = ranks_ * messages_of([&] {
                                  if (rank != ranks_ / 2) return;
                                  window.lock_all();
                                  window.unlock_all();
                                });
    }
  }

  // Rank 0 is the hub: it adds to every rank, and every rank to it.
  void talk_to_all(Cells& cells) {
    const std::vector<int64_t> ones(cells.own.size(), 1);
    const int64_t before = heap();
    const bool hub = thread_.rank() == 0;
    Cells::View window = cells.used_by(thread_);
    window.lock_all();
    for (int peer = 0; peer < (hub ? ranks_ : 1); ++peer) window.add(peer, 0, ones);
    window.unlock_all();
    thread_.barrier();
    require(cells.own.back() == (hub ? ranks_ : 1), "an accumulate to or from the hub was lost");
    if (!hub) return;
    figures_.hub_window = heap() - before;
    figures_.hub_buffers = peak_buffers();
  }

  Thread& thread_;
  int ranks_;
  const Network& network_;
  Figures& figures_;
};

Figures measure(int ranks) {
  heap_use.assign(ranks, {});
  Conditions conditions = plain_conditions(ranks);
  conditions.change_settings([](sluice::Settings& settings) { settings.buffer_budget = kBudget; });
  Figures figures;
  Job job(std::move(conditions));
  job.run(1, [&](Thread& thread) { Survey(thread, job.network, figures).run(); });
  return figures;
}

void require_bounds(const Figures& figures) {
  require(figures.further_window > 0 && figures.further_window < kMostWindowBytes,
          "a further window costs a rank ", figures.further_window, " bytes");
  require(figures.first_lock_all <= 4, "the first lock_all sends ", figures.first_lock_all,
          " messages");
  require(figures.change_of_mode <= 4 * 7, "lock_all after an exclusive lock sends ",
          figures.change_of_mode, " messages in all");
  require(figures.lock_all == 0, "lock_all sends ", figures.lock_all, " messages");
  require(figures.flush_all <= 2 * kPeers, "flush_all sends ", figures.flush_all, " messages");
  require(figures.unlock_all <= 2 * kPeers, "unlock_all sends ", figures.unlock_all, " messages");
  require(figures.hub_buffers <= kBudget, "the hub used ", figures.hub_buffers,
          " bytes of buffers");
}

double in_kib(int64_t bytes) { return static_cast<double>(bytes) / kKi; }

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): an exception is a failure
  run_title = "scale";
  require(argc > 1, "usage: scale RANKS...");
  std::puts(
      "| Ranks | First window, KiB | Further window, KiB | Buffers, KiB | First lock_all | "
      "lock_all | flush_all "
      "| unlock_all | fence | Hub's heap, KiB | Hub's buffers, KiB |\n"
      "|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
  for (const char* argument : std::span(argv + 1, argc - 1)) {
    run_title = std::string("scale ") + argument;
    const int ranks = std::atoi(argument);
    require(ranks > kPeers, "that is not a number of ranks above ", kPeers);
    const Figures figures = measure(ranks);
    std::printf("| %d | %.1f | %.1f | %.1f | %.1f | %g | %g | %g | %g | %.0f | %.0f |\n", ranks,
                in_kib(figures.first_window), in_kib(figures.further_window),
                in_kib(figures.buffers), figures.first_lock_all, figures.lock_all,
                figures.flush_all, figures.unlock_all, figures.fence, in_kib(figures.hub_window),
                in_kib(figures.hub_buffers));
    require_bounds(figures);
  }
  return 0;
}
