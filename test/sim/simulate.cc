// Runs a range of seeds of one scenario, or of a mix in which the seed chooses the scenario too.
#include <unistd.h>

#include <charconv>
#include <cinttypes>
#include <csignal>
#include <optional>

#include "test/sim/cached_reads.h"
#include "test/sim/job.h"
#include "test/sim/locks.h"
#include "test/sim/random_programs.h"
#include "test/sim/routing.h"
#include "test/sim/scenarios.h"
#include "test/sim/scheduler.h"
#include "test/sim/shmem_fence.h"
#include "test/sim/verdict.h"

namespace {

using namespace sim;

struct Scenario {
  std::string_view name;
  uint64_t (*run)(model::Random&);
  uint64_t share;  // of the mix
};

constexpr std::array kScenarios{
    Scenario{"model", run_random_programs, 13},
    Scenario{"flood", run_flood, 2},
    Scenario{"readers-writers", run_readers_and_writers, 1},
    Scenario{"lock-order", run_lock_order, 1},
    Scenario{"lock-all-writers", run_lock_all_and_writers, 1},
    Scenario{"turns", run_turns, 1},
    Scenario{"plain-locks", run_plain_locks, 1},
    Scenario{"loss", run_loss, 1},
    Scenario{"gated-window", run_gated_window, 1},
    Scenario{"overwriting", run_overwriting, 1},
    Scenario{"refusals", run_refusals, 1},
    Scenario{"changing-routes", run_changing_routes, 2},
    Scenario{"routed-refusals", run_routed_refusals, 1},
    Scenario{"lost-partner", run_lost_partner, 1},
    Scenario{"cached-reads", run_cached_reads, 1},
    Scenario{"shmem-fence", run_shmem_fence, 1},
    Scenario{"absent-target", run_absent_target, 0},
    Scenario{"filling", run_filling, 0},
    Scenario{"overlapping-puts", run_overlapping_puts, 0},
    Scenario{"staged-deadlock", run_staged_deadlock, 0},
};

const Scenario* find_scenario(std::string_view name, uint64_t seed) {
  uint64_t shares = 0;
  for (const Scenario& scenario : kScenarios) shares += scenario.share;
  uint64_t turn = seed % shares;
  for (const Scenario& scenario : kScenarios) {
    if (name == "mix" ? turn < scenario.share : name == scenario.name) return &scenario;
    turn -= scenario.share;
  }
  return nullptr;
}

std::optional<uint64_t> parse_number(std::string_view typed) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(typed.begin(), typed.end(), number);
  if (error != std::errc{} || end != typed.end()) return {};
  return number;
}

int usage() {
  std::fputs("usage: simulate SCENARIO FIRST_SEED COUNT [--by-host] [--trace]\nscenarios: mix",
             stderr);
  for (const Scenario& scenario : kScenarios) std::fprintf(stderr, " %s", scenario.name.data());
  std::fputs("\n", stderr);
  return 2;
}

// A crash, or a time limit, must name its seed too.
void name_the_run(int signal) {
  constexpr std::string_view kEnding = ": ended by a signal\n";
  for (const std::string_view part : {std::string_view(run_title), kEnding}) {
    if (write(STDERR_FILENO, part.data(), part.size()) < 0) break;
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): an exception is a failure
  if (argc < 4) return usage();
  for (const std::string_view option : std::span(argv + 4, argc - 4)) {
    if (option != "--trace" && option != "--by-host") return usage();
    (option == "--trace" ? Scheduler::tracing : always_by_host) = true;
  }
  const auto first = parse_number(argv[2]);
  const auto count = parse_number(argv[3]);
  if (!first || !count || !find_scenario(argv[1], 0)) return usage();
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGTERM}) std::signal(signal, name_the_run);

  for (uint64_t seed = *first; seed - *first < *count; ++seed) {
    const Scenario& scenario = *find_scenario(argv[1], seed);
    run_title = "simulate " + std::string(scenario.name) + " " + std::to_string(seed) +
                (always_by_host ? " 1 --by-host" : " 1");
    model::Random random(seed);
    const uint64_t digest = scenario.run(random);
    if (seed - *first == *count - 1) std::printf("ok, last history %016" PRIx64 "\n", digest);
  }
  if (std::string_view(argv[1]) == "cached-reads") {
    const uint64_t hits = Job::totals[sluice::Counter::kCacheHits];
    std::printf("%" PRIu64 " gets hit the cache\n", hits);
    require(*count < 100 || hits > 0, "the cache was not used");
  }
  if (!always_by_host) return 0;
  const uint64_t routed = Job::totals[sluice::Counter::kRoutedOperations];
  const uint64_t forwarded = Job::totals[sluice::Counter::kBatchesForwarded];
  std::printf("%" PRIu64 " operations were routed, and %" PRIu64 " parts forwarded\n", routed,
              forwarded);
  require(*count < 100 || (routed > 0 && forwarded > 0), "the routes were not used");
  require(*count < 1000 || Job::totals[sluice::Counter::kBatchesMapped] > 0,
          "no accumulates were batched within a host");
  return 0;
}
