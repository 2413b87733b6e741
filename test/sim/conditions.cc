#include "test/sim/conditions.h"

#include <algorithm>

namespace sim {
namespace {

using model::Random;
using sluice::Settings;

constexpr int64_t kKi = 1024;

const Settings& defaults() {
  static const Settings settings = [] {
    Settings chosen;
    chosen.progress_thread = false;
    chosen.always_polls = true;
    chosen.stall_seconds = 1;  // so that a deadlock comes with the engine's own reports
    return chosen;
  }();
  return settings;
}

Settings draw_settings(Random& random) {
  // No run lasts as long as the longest age, so nothing may depend on a batch ageing.
  constexpr int64_t kLongestAge = 10'000'000;
  static_assert(kLongestAge * sluice::kMicrosecond > Scheduler::kDeadlockAfter);
  Settings settings = defaults();
  settings.batch_bytes = random.among<int64_t>({256, 256, 256, 300, 1000, 4 * kKi, 128 * kKi});
  settings.max_outstanding_batches = random.among({1, 1, 2, 3, 16, 64});
  settings.buffer_budget = random.among<int64_t>({16 * kKi, 16 * kKi, 50'000, kKi * kKi});
  settings.batch_age_us = random.among<int64_t>({0, 3, 200, kLongestAge, kLongestAge});
  // Workers split the budget: sixteen leave each one a single buffer for replies.
  settings.workers = random.one_in(64) ? 16 : random.among({1, 1, 1, 1, 1, 2, 2, 4});
  settings.shared_memory = always_by_host || !random.one_in(8);
  settings.batch_by_host = always_by_host || !random.one_in(8);
  settings.rdma_threshold = random.among<int64_t>({Settings::kAuto, Settings::kNever, 0, 8, 64});
  settings.stream_after = random.among({1, 1, 3, 16});
  settings.enable_nonblocking_accumulate = !random.one_in(16);
  settings.outstanding_ops_flush_threshold = random.one_in(16) ? random.between(1, 8) : 0;
  return settings;
}

Delays draw_delays(Random& random, std::initializer_list<Nanos> usual) {
  return {random.among(usual), random.among({0, 4, 16, 64})};
}

Weather draw_weather(Random& random) {
  return {random.among({sluice::LinkKind::kMessages, sluice::LinkKind::kRdma}),
          draw_delays(random, {200, 2'000, 20'000}),
          random.among({0, 1, 2, 8}),
          random.among({0, 0, 2, 8}),
          random.among({0, 0, 0, 3, 12}),
          random.among<uint64_t>({sluice::kNoZeroCopy, 8, 100})};
}

// Fewer hosts than ranks, but at least two, and none of them empty.
void crowd_hosts(Random& random, Conditions& conditions) {
  const int hosts = random.between(2, std::min(conditions.ranks() - 1, 4));
  std::vector<int> host_of(conditions.ranks());
  const bool even = random.one_in(2);
  for (int i = 0; i < conditions.ranks(); ++i)
    host_of[i] = even || i < hosts ? i % hosts : random.below(hosts);
  random.shuffle(host_of);
  if (random.one_in(2)) std::ranges::sort(host_of);
  for (int i = 0; i < conditions.ranks(); ++i) conditions.processes[i].host = host_of[i];
}

}  // namespace

void turn_cache_on(Random& random, Settings& settings) {
  settings.read_cache = random.one_in(8) ? Settings::kCacheCheck : Settings::kCacheOn;
  settings.read_cache_bytes = random.among<int64_t>({64 * kKi, 256 * kKi});
  settings.batch_bytes = random.among<int64_t>({5 * kKi, 32 * kKi});
  settings.buffer_budget = 4 * kKi * kKi;
}

bool Conditions::one_host() const {
  return std::ranges::all_of(processes, [&](auto& one) { return one.host == processes[0].host; });
}

Conditions plain_conditions(int ranks) {
  Conditions conditions;
  conditions.processes.reserve(ranks);
  for (int host = 0; host < ranks; ++host) {
    conditions.processes.push_back({.host = host, .settings = defaults(), .absence = {}});
  }
  return conditions;
}

Conditions draw_crowded_conditions(Random& random) {
  const bool before = std::exchange(always_by_host, true);
  Conditions conditions = draw_conditions(random, draw_rank_count(random, 3));
  always_by_host = before;
  return conditions;
}

Conditions draw_conditions(Random& random, int ranks) {
  Conditions conditions = plain_conditions(ranks);
  conditions.seed = random.bits();
  conditions.weather = draw_weather(random);
  conditions.shuffled_ranks = random.one_in(4);
  const int hosts = random.one_in(2) ? 0 : random.between(1, ranks);
  const bool alike = !random.one_in(4);
  const Settings common = draw_settings(random);
  const uint32_t first_sequence =
      random.among({0U, 0U, 1U << 31}) - static_cast<uint32_t>(random.size_up_to(32) - 1);
  const bool native_atomics = !always_by_host && random.one_in(8);
  const uint32_t few_ranks = random.one_in(8) ? 1 : common.few_ranks;
  const uint32_t gather_bytes = random.one_in(8) ? random.between(1, 200) : common.gather_bytes;
  for (ProcessConditions& process : conditions.processes) {
    if (hosts > 0) process.host = random.below(hosts);
    process.settings = alike ? common : draw_settings(random);
    process.settings.first_sequence = first_sequence;
    process.settings.few_ranks = few_ranks;
    process.settings.gather_bytes = gather_bytes;
    process.settings.acc_single_intrinsic = native_atomics;
    process.reaction = draw_delays(random, {100, 100, 2'000});
    process.absence = draw_delays(random, {500, 5'000, 30'000});
    process.absence_odds = random.among({0, 2, 8, 32});
  }
  if (always_by_host && ranks > 2) crowd_hosts(random, conditions);
  return conditions;
}

int draw_rank_count(Random& random, int least) {
  if (random.one_in(24)) return random.between(9, 12);
  if (always_by_host) return std::max(least, random.among({3, 4, 4, 5, 6}));
  return std::max(least, random.one_in(16) ? random.between(1, 8) : random.among({2, 2, 3, 3, 4}));
}

}  // namespace sim
