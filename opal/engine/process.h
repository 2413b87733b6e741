// The engine of one process.
#pragma once

#include <set>

#include "opal/cache/read_cache.h"
#include "opal/engine/window_list.h"
#include "opal/engine/worker_pool.h"
#include "opal/stats/reporter.h"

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
  Process(Runtime& loader, Identity who, Settings chosen, TransportPlan transports);
  // Writes the report.
  ~Process();

  // Polls for the runtime's progress loop, where no wait of the engine's watches over requests.
  // After many polls have found nothing, most are skipped until one does. None is skipped while a
  // request is pending, as the program may compute for long before its next test.
  unsigned poll_for_runtime() {
    runtime_polls_.add(1);
    const bool skipped = runtime_polls_.read() & runtime_poll_mask_.load(std::memory_order_relaxed);
    return skipped && !workers.any_request() ? 0 : poll_and_look();
  }
  uint64_t draw_window_key();
  Totals totals() const;

  // A program may repeat its mistake with each of many windows.
  void warn_once(const std::string& warning);
  // From the first window on, if the settings ask for a report.
  void start_reporting();
  void note_network(NetworkSummary network);
  void note_trouble(const std::string& message, bool stall);
  // Prints it, and aborts the job if the settings ask for that.
  void declare(const Stall& stall);
  // A rank that spins, with no wait ending, does not count as computing.
  void note_spinning(Nanos now);
  void note_wait_ended() { wait_ended_.store(true, std::memory_order_relaxed); }

  Runtime& runtime;
  const Identity identity;
  const Settings settings;
  std::atomic<uint32_t> job{static_cast<uint32_t>(identity.name >> 32)};  // as reports have it
  // Jobs in containers share their numbers. So the first window over all ranks agrees on this too.
  std::atomic<uint64_t> run{0};
  Deaths deaths;
  News news;
  cache::ReadCache read_cache{news, static_cast<uint64_t>(settings.read_cache_bytes)};
  WindowList windows;
  WorkerPool workers;
  // Some rank could not connect to all others, and would be unable to tell them if it ran out.
  std::atomic<bool> peers_short_of_descriptors{false};

 private:
  unsigned poll_and_look();
  NetworkSummary network() const;

  Nanos started_at_;
  std::atomic<uint64_t> windows_drawn_{0};
  std::atomic<Nanos> next_audit_{0};
  Tally runtime_polls_;
  std::atomic<uint64_t> runtime_poll_mask_{0};
  std::atomic<uint64_t> last_event_{0};
  std::atomic<Nanos> last_look_{0};
  std::atomic<Nanos> next_note_{0};
  std::atomic<bool> wait_ended_{false};
  std::mutex reporter_mutex_;
  mutable Mutex notes_mutex_;
  std::set<std::string> warnings_;  // under that mutex, like the next
  NetworkSummary network_;
  std::unique_ptr<Reporter> reporter_;
};

}  // namespace sluice
