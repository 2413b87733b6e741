// The assist thread: serves peers and sends aged batches while the application is outside MPI.
// It calls nothing of the runtime but its clock and its messages.
//
// Each turn polls the workers, arms their interfaces, and sleeps until one of those has a message,
// the doorbell rings, or the alarm does. While the application polls, the thread stands back.
#pragma once

#include <event2/event.h>

#include <functional>
#include <thread>

#include "opal/base/settings.h"
#include "opal/channel/worker.h"
#include "opal/progress/deafness.h"
#include "opal/progress/heartbeat.h"
#include "opal/progress/lateness.h"

namespace sluice {

class Assist {
 public:
  // The thread calls `watch` whenever it serves the workers, with no lock held.
  Assist(Runtime& runtime, const Settings& settings,
         std::span<const std::unique_ptr<Worker>> workers, Heartbeat& heartbeat, Tallies& tallies,
         std::function<void(Nanos)> watch);
  ~Assist();

  // For any thread, after a worker has got another interface.
  void wake() const;

 private:
  using Event = std::unique_ptr<event, decltype(&event_free)>;

  enum class Sleep : uint8_t {
    kParked,   // until an event or the doorbell
    kTicking,  // until an event or the next tick
    kBriefly,  // an interface would not arm
    kNot,
  };

  Event make_event(int descriptor);
  void place();
  void run();
  void turn();
  Sleep serve(Worker& worker, Nanos now);
  bool arm(Interface& interface);
  void listen(bool on);

  Runtime& runtime_;
  const Settings& settings_;
  std::span<const std::unique_ptr<Worker>> workers_;
  Heartbeat& heartbeat_;
  Tallies& tallies_;
  std::function<void(Nanos)> watch_;

  Descriptor doorbell_;
  std::unique_ptr<event_base, decltype(&event_base_free)> base_;
  Event alarm_;
  Event bell_;
  std::unordered_map<const Interface*, Event> interfaces_;
  bool listening_ = false;
  bool stood_back_ = false;
  bool unannounced_ = false;  // the thread was parked, and only the alarm has woken it
  Deafness deafness_;
  Lateness lateness_;
  Nanos last_work_ = 0;
  std::vector<uint64_t> received_ = std::vector<uint64_t>(workers_.size());  // at its last turn
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace sluice
