// The workers of a process, with their transports and their assist thread.
#pragma once

#include <functional>
#include "opal/base/settings.h"
#include "opal/channel/worker.h"
#include "opal/progress/heartbeat.h"
#include "opal/transport/transports.h"

namespace sluice {

class Assist;

struct TransportPlan {
  struct Network {
    std::unique_ptr<Transport> transport;
    const char* name;  // of up to 7 letters
  };

  std::function<Network()> open_network;
  bool mailboxes = true;  // otherwise the network serves local peers too, as a simulated one does
};

// Any application thread may call anything.
class WorkerPool {
 public:
  // The assist thread calls `watch` now and then, with no lock held.
  WorkerPool(Runtime& runtime, const Identity& identity, const Settings& settings,
             TransportPlan plan, std::function<void(Nanos)> watch);
  ~WorkerPool();

  // These three are known before the start.
  uint32_t planned() const { return planned_; }
  uint32_t batch_bytes() const { return batch_bytes_; }
  bool offers_mailboxes() const { return plan_.mailboxes; }

  // Each window calls those of these that it needs. What has started stays as it is.
  // The workers, as yet without interfaces, and the assist thread.
  void start();
  // The same, and the network. Returns its name.
  const char* start_network();
  // After start(). Maps the segment. If the process has no home yet, that begins at `offset`.
  void start_shared_memory(Descriptor segment, uint64_t offset);
  void stop_assist();

  // Empty until the start.
  std::span<const std::unique_ptr<Worker>> all() const {
    return {workers_.data(), running_.load(std::memory_order_acquire)};
  }
  Worker& operator[](size_t index) const { return *workers_[index]; }
  std::span<WorkerContext* const> contexts(size_t count) const { return {contexts_.data(), count}; }
  Transports& transports() { return transports_; }
  Directory& directory() { return directory_; }
  // Once that transport has started.
  const std::vector<std::byte>& address_list(Medium medium) const { return address_lists_[medium]; }
  Heartbeat& heartbeat() { return heartbeat_; }

  // From now on several threads may call at once, as after a later MPI session has asked for that.
  // Windows made before keep their single caller.
  void expect_threads() {
    if (!threads()) admit_threads();
  }
  bool threads() const { return threads_.load(std::memory_order_acquire); }

  // Progresses every worker that no other thread has, and completes finished requests.
  unsigned poll(bool for_runtime = false);
  bool any_request() const {
    return std::ranges::any_of(all(), [](const auto& worker) {
      return worker->context().queues.requests.load(std::memory_order_relaxed) > 0;
    });
  }
  // For calls that programs spin on, given how often that call has been made.
  bool poll_due(uint64_t calls) const {
    return (calls & poll_mask_.load(std::memory_order_relaxed)) == 0;
  }
  // Around a wait in the middle of an operation.
  void count_issuer(int change) { issuers_.fetch_add(change, std::memory_order_relaxed); }
  // For a caller that will now wait for its peers, and so has nothing more to append.
  void send_open_batches();

  // Keeps the channels of a closed window, of which the transport has not let go.
  void keep(std::unique_ptr<ChannelSet> channels);
  void add_totals(Totals& totals) const;

 private:
  static constexpr size_t kMostWorkers = 16;

  using Interfaces = std::vector<std::unique_ptr<Interface>>;

  void start_workers();
  Interfaces open_interfaces(Medium medium, Transport& transport);
  void put_to_work(Medium medium, Interfaces interfaces);
  void admit_threads();
  // Where ranks outnumber CPUs, unless it alone serves peers while the runtime waits.
  bool assist_stands_back() const { return identity_.crowded && identity_.runtime_polls; }

  Runtime& runtime_;
  const Identity& identity_;
  const Settings& settings_;
  const uint32_t planned_;
  const uint32_t batch_bytes_;  // as the budget allows
  const TransportPlan plan_;
  std::function<void(Nanos)> watch_;
  std::atomic<bool> threads_;
  std::atomic<int> issuers_{0};
  std::atomic<uint64_t> poll_mask_{63};
  Mutex start_mutex_{LockLevel::kStart};
  Mutex kept_mutex_;
  Directory directory_;

  // In the reverse of the order in which they must end.
  TransportPlan::Network network_{};  // its transport is here until its interfaces are open
  Transports transports_;
  std::vector<std::unique_ptr<ChannelSet>> kept_;
  std::array<std::unique_ptr<Worker>, kMostWorkers> workers_;
  std::array<WorkerContext*, kMostWorkers> contexts_{};
  std::atomic<size_t> running_{0};
  PerMedium<std::vector<std::byte>> address_lists_{};
  Tallies tallies_;
  Heartbeat heartbeat_{runtime_, assist_stands_back()};
  std::unique_ptr<Assist> assist_;
};

}  // namespace sluice
