#include "test/sim/shmem_fence.h"

#include <map>

#include "oshmem/symmetric/space.h"
#include "test/sim/billing.h"
#include "test/sim/job.h"

namespace sim {
namespace {

using sluice::shmem::Pages;

constexpr int kSegments = 2;  // the heap, and static data
constexpr int kMostWrites = 12;
constexpr size_t kLongWords = 1025;  // too long to go by host
// Each origin has a part of each segment of each PE: a word that it keeps overwriting, in a long
// stretch of its own, and then fresh words for each write.
constexpr size_t kPartWords = (1 + kMostWrites) * kLongWords;

// The symmetric memory of all PEs, which the model may read at any time.
class Memory {
 public:
  explicit Memory(int pes)
      : bytes_(sluice::round_up(pes * kPartWords * sizeof(uint64_t), sluice::page_bytes())) {
    for (int i = 0; i < pes * kSegments; ++i) segments_.emplace_back(bytes_);
  }

  Pages segment(int process, int which) const {
    return {segments_[process * kSegments + which].start(), bytes_};
  }
  uint64_t* part(int pe, int which, int origin) const {
    return reinterpret_cast<uint64_t*>(segment(pe, which).data()) + origin * kPartWords;
  }

 private:
  uint64_t bytes_;
  std::vector<sluice::Mapping> segments_;
};

const Memory* job_memory = nullptr;

// The model of one origin: its writes to fresh words, each of which becomes a one.
class History {
 public:
  void note(int pe, std::span<const uint64_t> words) { writes_.push_back({pe, fences_, words}); }
  void fence() { ++fences_; }

  bool landed() const { return std::ranges::all_of(writes_, &Write::whole); }
  void require_order() const {
    for (const Write& early : writes_) {
      if (early.whole()) continue;
      for (const Write& late : writes_) {
        require(late.pe != early.pe || late.fences <= early.fences || !late.begun(), "a write of ",
                late.words.size(), " words to PE ", late.pe, " passed a fence and a write of ",
                early.words.size());
      }
    }
  }

 private:
  struct Write {
    int pe;
    int fences;
    std::span<const uint64_t> words;

    // Its pieces may land in any order, so these look at more than its ends.
    uint64_t ones() const { return words.front() + words[words.size() / 2] + words.back(); }
    bool begun() const { return ones() > 0; }
    bool whole() const { return ones() == 3; }
  };

  std::vector<Write> writes_;
  int fences_ = 0;
};

// One PE's program.
class Pe {
 public:
  Pe(Thread& thread, const Memory& memory, sluice::shmem::Space& space, History& history)
      : thread_(thread), memory_(memory), space_(space), history_(history) {}

  void write_fresh_words(int pe, int number) {
    const int which = thread_.random().below(kSegments);
    const size_t first = (1 + number) * kLongWords;
    const size_t words = draw_words();
    history_.note(pe, {memory_.part(pe, which, own()) + first, words});
    write(pe, which, first, words, 1);
  }
  // Nothing else may touch the word before the next fence. Returns where it is.
  const uint64_t* overwrite(int pe, uint64_t value) {
    write(pe, pe % kSegments, 0, draw_words(), value);
    return memory_.part(pe, pe % kSegments, own());
  }

  void fence() {
    thread_.call("shmem_fence", [&] { space_.fence(); });
    history_.fence();
  }
  void quiet() {
    thread_.call("shmem_quiet", [&] { space_.quiet(); });
    require(history_.landed(), "shmem_quiet returned before a write had landed");
  }

 private:
  int own() const { return static_cast<int>(thread_.rank()); }
  size_t draw_words() { return thread_.random().among<size_t>({1, 1, 1, 5, 40, kLongWords}); }

  // By a put or an atomic swap. A blocking call's source is spoilt as soon as it returns.
  void write(int pe, int which, size_t first, size_t words, uint64_t value) {
    model::Random& random = thread_.random();
    const bool atomic = words == 1 && random.one_in(2);
    const bool blocking = random.one_in(2);
    const sluice::OpKind kind = atomic
                                    ? sluice::OpKind{sluice::Action::kAccumulate,
                                                     sluice::Element::kUint64, sluice::Op::kReplace}
                                    : sluice::OpKind{sluice::Action::kPut};
    std::vector<uint64_t>& source = sources_.emplace_back(words, value);
    thread_.call(atomic ? "shmem_atomic_set" : "shmem_put", [&] {
      space_.issue(kind, memory_.part(own(), which, own()) + first, pe, source.data(), &unused_,
                   words * sizeof value, blocking);
    });
    if (blocking || atomic) std::ranges::fill(source, 0);
  }

  Thread& thread_;
  const Memory& memory_;
  sluice::shmem::Space& space_;
  History& history_;
  std::deque<std::vector<uint64_t>> sources_;
  uint64_t unused_ = 0;  // in place of a result buffer
};

}  // namespace

// The order is checked after every event of the job. Two writes to one word also leave a trace.
uint64_t run_shmem_fence(model::Random& random) {
  Conditions conditions = random.one_in(2) ? draw_crowded_conditions(random)
                                           : draw_conditions(random, draw_rank_count(random, 2));
  conditions.shuffled_ranks = false;
  const int pes = conditions.ranks();
  const Memory memory(pes);
  job_memory = &memory;
  std::vector<History> histories(pes);
  Job job(std::move(conditions));
  job.scheduler.watch([&] { std::ranges::for_each(histories, &History::require_order); });
  return job.run(1, [&](Thread& thread) {
    const int own = static_cast<int>(thread.rank());
    std::optional<sluice::shmem::Space> space;
    thread.call("shmem_init", [&] {
      space.emplace(thread.member.engine, thread, memory.segment(own, 0), std::nullopt);
    });
    thread.barrier();
    Pe pe(thread, memory, *space, histories[own]);
    const std::array favourites{random.below(pes), random.below(pes)};
    std::map<const uint64_t*, uint64_t> last_values;
    for (int number = 0, writes = random.between(2, kMostWrites); number < writes; ++number) {
      pe.write_fresh_words(favourites[random.below(2)], number);
      if (random.one_in(3)) continue;
      if (random.one_in(2))
        last_values[pe.overwrite(favourites[random.below(2)], number + 1)] = number + 1;
      random.one_in(8) ? pe.quiet() : pe.fence();
    }
    pe.quiet();
    for (const auto& [word, value] : last_values)
      require(*word == value, "write ", *word, " to a word landed after write ", value);
    thread.call("shmem_finalize", [&] { space->close(); });
  });
}

}  // namespace sim

// In place of the executable's own, which all simulated PEs would share.
std::vector<sluice::shmem::Pages> sluice::shmem::find_static_data() {
  return {sim::job_memory->segment(sim::billed_process, 1)};
}
