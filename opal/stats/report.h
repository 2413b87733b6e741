// The JSON file that a rank leaves for `sluice report`. docs/behaviour.md defines the format.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "opal/base/runtime.h"
#include "opal/base/settings.h"
#include "opal/stats/call_sites.h"

namespace sluice {

struct Traffic {
  uint64_t operations = 0;
  uint64_t bytes = 0;
};

struct WindowSummary {
  std::string id;
  std::string name;
  std::string flavor;
  Rank ranks = 0;
  uint64_t bytes = 0;
  uint64_t instances = 1;
  Nanos lifetime = 0;
  Totals totals;
  std::map<uint32_t, Traffic> traffic;  // by the target's rank in its job
  std::string unshared{};               // why ranks on one host could not map each other, if so
  CodePlace made_at{};
  SiteCosts sites{};
  std::string transport{};
};

// What tells one run of a job from another. It is read as the process starts to report.
struct Provenance {
  Provenance();

  std::string scheduler_job;
  std::vector<std::string> command;
  std::string folder;  // the current one, which a library's path may start from
};

struct Ending {
  bool finished = false;
  std::string trouble;  // the last stall report, or else the first error
};

// Empty for a rank whose windows all lie within its host.
struct NetworkSummary {
  std::string transport;
  std::string device;
  std::string reason;  // why it was chosen
};

struct RankSummary {
  const Identity& identity;
  const Settings& settings;
  const Provenance& provenance;
  const Ending& ending;
  uint32_t job;
  uint64_t run;  // the same on all ranks of the job, or zero
  Nanos lifetime;
  Totals totals;
  NetworkSummary network{};
};

class Report {
 public:
  // A program may make any number of windows, so those past this many share one entry.
  static constexpr size_t kListedWindows = 256;

  void add(WindowSummary window);

  std::string json(const RankSummary& rank) const;

 private:
  std::vector<WindowSummary> windows_;
};

}  // namespace sluice
