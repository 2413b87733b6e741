// The engine of one process.
#pragma once

#include "opal/engine/window_list.h"
#include "opal/engine/worker_pool.h"

namespace sluice {

// The launcher's news of dead processes. Its own thread brings them, and a call to the launcher
// waits for that thread, so nothing is called under this lock.
class Deaths {
 public:
  void note(ProcessName name) {
    const Guard guard(mutex_);
    names_.push_back(name);
  }
  std::vector<ProcessName> names() const {
    const Guard guard(mutex_);
    return names_;
  }

 private:
  mutable Mutex mutex_;
  std::vector<ProcessName> names_;
};

// Any application thread may call anything. All windows end before it does.
class Process {
 public:
  Process(Host& runtime, Identity who, Settings chosen, WorkerPool::OpenTransport open_transport);
  // Writes the report.
  ~Process();

  // Polls for the host's progress loop, where no wait of the engine's watches over requests.
  unsigned poll_for_host();
  uint64_t draw_window_key();
  Totals totals() const;

  Host& host;
  const Identity identity;
  const Settings settings;
  std::atomic<uint32_t> job{static_cast<uint32_t>(identity.name >> 32)};  // as reports have it
  Deaths deaths;
  WindowList windows;
  WorkerPool workers;
  // Some rank could not connect to all others, and would be unable to tell them if it ran out.
  std::atomic<bool> peers_short_of_descriptors{false};

 private:
  Nanos started_at_;
  std::atomic<uint64_t> windows_drawn_{0};
  std::atomic<Nanos> next_audit_{0};
};

}  // namespace sluice
