// Everything about a job but its program.
#pragma once

#include "opal/base/settings.h"
#include "test/sim/network.h"

namespace sim {

struct ProcessConditions {
  int host = 0;
  sluice::Settings settings;
  Delays reaction{200};  // from an event to the poll that finds it
  Delays absence;        // outside MPI, where nothing is served
  int absence_odds = 0;  // before each call; zero: never
};

struct Conditions {
  uint64_t seed = 0;
  Weather weather;
  std::vector<ProcessConditions> processes;
  bool shuffled_ranks = false;  // communicators list the processes in no order

  int ranks() const { return static_cast<int>(processes.size()); }
  bool one_host() const;
  template <class Change>
  void change_settings(Change change) {
    for (ProcessConditions& process : processes) change(process.settings);
  }
};

// If set, each job that has the ranks for it is on several hosts, and batches by host.
inline bool always_by_host = false;

// With batches that have room for a line, and now and then a cache of a single set.
void turn_cache_on(model::Random& random, sluice::Settings& settings);

// The defaults, a host for each rank, and a network without surprises.
Conditions plain_conditions(int ranks);

// Mostly mean ones.
Conditions draw_conditions(model::Random& random, int ranks);

// The same, on hosts with several ranks.
Conditions draw_crowded_conditions(model::Random& random);
// Mostly few, which are quick, but also more than a fence sends markers to.
int draw_rank_count(model::Random& random, int least);

}  // namespace sim
