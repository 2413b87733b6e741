// Noticing and explaining a stall. While any rank of the window computes, the wait may yet end, so
// it is no deadlock.
#pragma once

#include <optional>
#include <string>

#include "opal/base/values.h"
#include "opal/stats/counters.h"

namespace sluice {

class Window;

struct Awaited {
  Counter timer;
  Rank peer;
  const char* what;       // completes "waiting for ..."
  bool to_issue = false;  // so the origin has not stopped issuing
  bool brief = false;     // so a rank that computes is no excuse
};

struct Stall {
  std::string report;
  bool deadlock;
};

// For one wait. It gives one report, and a second if what was excused turns out a deadlock.
class StallWatch {
 public:
  // To be called every so often.
  std::optional<Stall> look(Window& window, const char* call, Awaited awaited, Nanos waited);

 private:
  int64_t periods_ = 1;  // of osc_sluice_stall_seconds, until the next verdict
  std::optional<Nanos> asking_since_;
  bool settled_ = false;
};

// The runtime waits for requests, not the engine. One thread at a time calls this.
std::optional<Stall> find_stalled_request(Window& window, Nanos now);

}  // namespace sluice
