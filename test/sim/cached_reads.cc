// Each cell has one writer, and holds the number of that writer's last write to it. The model keeps
// how many writes of each writer a rank knows to have completed. It learns that from a barrier, a
// message, a fetched atomic, a value read under a lock, or by being the writer.
#include "test/sim/cached_reads.h"

#include "test/sim/cells.h"
#include "test/sim/verdict.h"

namespace sim {
namespace {

using sluice::Flavor;
using sluice::rma::LockMode;

// Three lines and a part. The first cells are the writers' counts, and the rest data.
constexpr int kCachedCells = 1700;
constexpr int kCountCells = 16;

struct WriterLog {
  std::map<std::pair<int, int>, std::vector<int64_t>> by_cell;  // by target and cell
  int64_t issued = 0;
  int64_t completed = 0;
};

class CachedProgram {
 public:
  CachedProgram(Thread& thread, std::vector<WriterLog>& logs, Flavor flavor, bool locks)
      : thread_(thread),
        random_(thread.random()),
        logs_(logs),
        rank_(static_cast<int>(thread.rank())),
        ranks_(static_cast<int>(thread.size())),
        locks_(locks),
        cells_(thread, flavor, kCachedCells),
        alias_(thread, cells_.own),
        known_(ranks_) {}

  void run() {
    if (!locks_) for_both([](Cells::View view) { view.lock_all(); });
    for (int round = 0; round < 3; ++round) {
      for (int steps = random_.between(1, 60); steps > 0; --steps) step();
      thread_.barrier();
      hear_from_all();
    }
    if (!locks_) for_both([](Cells::View view) { view.unlock_all(); });
    for_both([](Cells::View view) { view.close(); });
  }

 private:
  template <class Act>
  void for_both(Act act) {
    for (Cells* window : {&alias_, &cells_}) act(window->used_by(thread_));
  }
  Cells::View some_window() { return (random_.one_in(6) ? alias_ : cells_).used_by(thread_); }
  // Mostly a few, so that reads meet writes.
  int some_cell() {
    constexpr std::array kBusy{kCountCells, 500, 1020, kCachedCells - 20};
    return kBusy.at(random_.below(kBusy.size())) + random_.below(20);
  }
  int some_target() { return random_.one_in(2) ? 0 : random_.below(ranks_); }

  void step() {
    const int choice = random_.below(16);
    if (choice < 3) return write();
    if (choice == 3 && !locks_) return fetch_count();
    if (choice == 4 && random_.one_in(4)) {
      thread_.call("MPI_Recv", [&] { hear_from_all(); });
      return;
    }
    const int target = some_target();
    const int stride = random_.among({0, 0, 0, 1, -3, 200, 520});
    for (int cell = some_cell(), left = stride == 0 ? 1 : 6;
         left > 0 && cell >= kCountCells && cell < kCachedCells; --left, cell += stride) {
      read(target, cell);
    }
  }

  void hear_from_all() {
    for (int writer = 0; writer < ranks_; ++writer) known_[writer] = logs_[writer].completed;
    thread_.member.engine.news.note();
  }

  // Before it completes, a read of the same line may overtake it.
  void write() {
    WriterLog& log = logs_[rank_];
    const int target = some_target();
    int cell = some_cell();
    cell += (rank_ - cell % ranks_ + ranks_) % ranks_;
    if (cell >= kCachedCells) return;
    std::vector<int64_t>& history = log.by_cell[{target, cell}];
    const bool adds = random_.one_in(2);
    const std::array operand{++log.issued - (adds && !history.empty() ? history.back() : 0)};
    history.push_back(log.issued);
    Cells::View view = locks_ ? cells_.used_by(thread_) : some_window();
    if (locks_) view.lock(target, LockMode::kExclusive);
    adds ? view.add(target, cell, operand) : view.put(target, cell, operand);
    if (!locks_ && random_.one_in(2)) read(target, cell ^ 1, 1);
    locks_ ? view.unlock(target) : view.flush(target);
    known_[rank_] = log.completed = log.issued;
    if (locks_) return;
    std::array<int64_t, 1> before{};
    if (random_.one_in(3)) {
      view.swap(ranks_ - 1, rank_, std::array{log.completed}, before);
      view.flush(ranks_ - 1);
    }
  }

  // Lines are asked for while the count is on its way.
  void fetch_count() {
    const int writer = random_.below(ranks_);
    std::array<int64_t, 1> count{};
    Cells::View view = some_window();
    view.fetch(ranks_ - 1, writer, count);
    if (random_.one_in(2)) read(some_target(), some_cell());
    view.flush_local(ranks_ - 1);
    known_[writer] = std::max(known_[writer], count[0]);
  }

  void read(int target, int cell, int most = 8) {
    std::array<int64_t, 8> buffer{};
    const auto values =
        std::span(buffer).first(std::min(random_.between(1, most), kCachedCells - cell));
    const std::vector<int64_t> known = known_;
    Cells::View view = locks_ ? cells_.used_by(thread_) : some_window();
    if (locks_) view.lock(target, LockMode::kShared);
    const size_t first = locks_ && random_.one_in(8) ? values.size() / 2 : 0;
    if (first > 0) view.get(target, cell, values.first(first));
    view.get(target, cell + static_cast<int>(first), values.subspan(first));
    locks_ ? view.unlock(target) : view.flush_local(target);
    for (const int64_t value : values) judge(target, cell++, value, known);
  }

  void judge(int target, int cell, int64_t value, const std::vector<int64_t>& known) {
    if (cell < kCountCells) return;
    const int writer = cell % ranks_;
    const std::vector<int64_t>& history = logs_[writer].by_cell[{target, cell}];
    const auto later = std::ranges::upper_bound(history, known[writer]);
    const int64_t least = later == history.begin() ? 0 : *std::prev(later);
    require(value >= least && (value == 0 || std::ranges::binary_search(history, value)), "rank ",
            rank_, " read ", value, " from cell ", cell, " of rank ", target, ", and knew of ",
            least);
    if (locks_) known_[writer] = std::max(known_[writer], value);
  }

  Thread& thread_;
  model::Random& random_;
  std::vector<WriterLog>& logs_;
  const int rank_;
  const int ranks_;
  const bool locks_;  // around each access, in place of one lock_all
  Cells cells_;
  Cells alias_;  // a second window over the same memory
  std::vector<int64_t> known_;
};

}  // namespace

uint64_t run_cached_reads(model::Random& random) {
  Conditions conditions =
      draw_conditions(random, std::min(draw_rank_count(random, 3), kCountCells));
  for (ProcessConditions& process : conditions.processes) turn_cache_on(random, process.settings);
  const Flavor flavor = random.among({Flavor::kCreate, Flavor::kAllocate});
  const bool locks = random.one_in(3);
  std::vector<WriterLog> logs(conditions.ranks());
  Job job(std::move(conditions));
  return job.run(1, [&](Thread& thread) { CachedProgram(thread, logs, flavor, locks).run(); });
}

}  // namespace sim
