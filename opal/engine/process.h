// The engine of one process: its workers, its assist thread and what its windows have counted.
#pragma once

#include <functional>
#include <unordered_set>

#include "opal/base/settings.h"
#include "opal/channel/channel_set.h"
#include "opal/progress/heartbeat.h"
#include "opal/stats/report.h"

namespace sluice {

class Assist;
class Window;

// Any application thread may call anything. All windows end before it does.
class Process {
 public:
  using OpenTransport = std::function<std::unique_ptr<Transport>()>;

  Process(Host& runtime, Identity who, Settings chosen, OpenTransport open_transport);
  ~Process();

  // The transport and the assist thread start with the first window that needs them.
  void start_transport();
  std::span<const std::unique_ptr<Worker>> workers() const {
    return {workers_.data(), running_.load(std::memory_order_acquire)};
  }
  Transport& transport() const { return *transport_; }
  const std::vector<std::byte>& address_list() const { return address_list_; }

  // From now on several threads may call at once, as after a later MPI session has asked for that.
  // Windows made before keep their single caller.
  void expect_threads() {
    if (!threads()) admit_threads();
  }
  bool threads() const { return threads_.load(std::memory_order_acquire); }

  // Progresses every worker that no other thread has, and completes finished requests.
  unsigned poll();
  // The same for the host's progress loop, where nobody else watches over requests.
  unsigned poll_for_host();
  // Tells the assist thread that the application will poll for a while.
  void begin_wait(Nanos now) {
    if (!workers().empty()) heartbeat_.begin_wait(now);
  }
  void begin_yielding() { heartbeat_.begin_yielding(); }
  void end_yielding() { heartbeat_.end_yielding(); }
  // For a caller that will now wait for its peers, and so has nothing more to append.
  void send_open_batches();
  // For calls that programs spin on, given how often that call has been made.
  bool poll_due(uint64_t calls) const {
    return (calls & poll_mask_.load(std::memory_order_relaxed)) == 0;
  }
  void poll_and_yield();

  // The launcher's word that a process has died. Any thread at all may call it.
  void note_death(ProcessName name);
  std::vector<ProcessName> dead() const;

  uint64_t draw_window_key();
  void add(Window& window);
  void remove(Window& window);
  // A window's channels have closed. Keeps them if the transport has not let go of them.
  void after_close(std::unique_ptr<ChannelSet> unreleased);
  Totals totals() const;

  Host& host;
  const Identity identity;
  const Settings settings;
  const uint32_t worker_count;
  const uint32_t batch_bytes;  // as the budget allows
  Directory directory;
  // Some rank could not connect to all others, and would be unable to tell them if it ran out.
  std::atomic<bool> peers_short_of_descriptors{false};

 private:
  void admit_threads();
  void watch_windows(Nanos now);
  void audit();
  void write_report();

  std::atomic<bool> threads_;
  OpenTransport open_transport_;
  Nanos started_at_;
  std::atomic<uint64_t> windows_drawn_{0};
  std::atomic<uint64_t> poll_mask_{63};
  std::atomic<Nanos> next_audit_{0};
  std::atomic<Nanos> next_watch_{0};

  // Nothing is called under this lock. The launcher's own thread takes it, and a call to the
  // launcher waits for that thread.
  mutable Mutex deaths_mutex_;
  std::vector<ProcessName> dead_;

  Mutex start_mutex_;  // this and the next come before the workers' locks
  mutable Mutex mutex_;
  std::unordered_set<Window*> windows_;
  Totals ended_;  // of the windows that are gone
  Report report_;

  // In the reverse of the order in which they must end.
  std::unique_ptr<Transport> transport_;
  std::vector<std::unique_ptr<ChannelSet>> unreleased_;
  std::array<std::unique_ptr<Worker>, 16> workers_;
  std::atomic<size_t> running_{0};
  std::vector<std::byte> address_list_;
  Tallies tallies_;
  Heartbeat heartbeat_{host};
  std::unique_ptr<Assist> assist_;
};

}  // namespace sluice
