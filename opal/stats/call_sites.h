// Where in the program a window's waits came from, by sampling.
#pragma once

#include <compare>
#include <map>
#include <random>
#include <string>

#include "opal/base/mutex.h"
#include "opal/base/values.h"
#include "opal/stats/counters.h"

namespace sluice {

// An address as addr2line takes it. The file is empty if it is not known.
struct CodePlace {
  std::string file;
  uint64_t address = 0;

  auto operator<=>(const CodePlace&) const = default;  // NOLINT(modernize-use-nullptr)
};

// The innermost call on this thread's stack that is not Sluice's or its runtime's.
CodePlace find_caller();

struct CallSite {
  CodePlace place;
  std::string call;
  Counter timer;

  auto operator<=>(const CallSite&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct SiteCost {
  double waits = 0;
  double nanos = 0;
};

using SiteCosts = std::map<CallSite, SiteCost>;

// The MPI's own wait for a request shows only as a run of polls, which this times for each thread.
void note_runtime_poll(Nanos now);

// Any thread may call anything.
class CallSites {
 public:
  void note_wait(const char* call, Counter timer, Nanos waited);
  // From the runtime's poll that completes a request, which had been pending since that time.
  void note_request_wait(Nanos since);
  // Counts a read that the read cache would have served with an old value.
  void note_stale_read(const char* call) { add(call, Counter::kCacheStaleReads, {1, 0}); }
  SiteCosts costs() const;

  const CodePlace made_at = find_caller();

 private:
  void add(const char* call, Counter timer, SiteCost more);

  mutable Mutex mutex_;
  uint64_t waits_ = 0;
  std::minstd_rand random_;
  SiteCosts costs_;
};

}  // namespace sluice
