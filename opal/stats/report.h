// The JSON file that a rank leaves for `sluice report`. docs/tools.md defines the format.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "opal/base/host.h"
#include "opal/base/settings.h"
#include "opal/stats/counters.h"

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
  std::string unshared{};               // why ranks on one node could not map each other, if so
};

class Report {
 public:
  // A program may make any number of windows, so those past this many share one entry.
  static constexpr size_t kListedWindows = 256;

  void add(WindowSummary window);
  bool empty() const { return windows_.empty(); }

  std::string json(const Identity& identity, const Settings& settings, Nanos lifetime,
                   const Totals& totals) const;

 private:
  std::vector<WindowSummary> windows_;
};

// Makes the folder if need be. Fails with the reason.
void save_report(const std::string& folder, ProcessName name, const std::string& json);

}  // namespace sluice
