// An interface of each transport, and the polling of all channels that are mapped to them.
#pragma once

#include <mutex>
#include <unordered_map>
#include "opal/channel/channel_set.h"

namespace sluice {

// The caller holds mutex(), except where noted.
class Worker final : Receiver {
 public:
  enum class Poller : uint8_t {
    kApplication,
    kIssuer,  // the application, while an operation waits to be issued, with more to come
    kAssist,
  };

  struct Setup {
    size_t index;
    uint64_t budget;
    uint64_t batch_bytes;
    Nanos batch_age;
    bool verbose;
    bool threads = false;      // so every append takes the worker's lock
    bool crowded = false;      // so an origin that seems to have stopped may only be off its CPU
    Nanos membarrier_gap = 0;  // the least time between two hand-offs of aged batches
  };

  Worker(Runtime& runtime, Registrar& registrar, const Directory& directory, const Setup& setup);
  ~Worker();

  // These three need no lock.
  Mutex& mutex() { return context_.mutex; }
  WorkerContext& context() { return context_; }
  // It serves from when it is in the context.
  std::unique_ptr<Interface> open_interface(Transport& transport) {
    return transport.open_interface(*this);
  }

  void add_window(ChannelSet& window);
  void remove_window(ChannelSet& window);

  // Receives, answers and sends aged batches. Returns how many things happened.
  unsigned poll(Poller poller = Poller::kApplication);
  // Ends a poller's turn: drops the lock, and then registers the memory that was asked for, or the
  // process for membarrier. Returns whether there was anything.
  bool unlock_and_register(std::unique_lock<Mutex>& lock);
  // Tries the batches that wait for a grant again.
  unsigned retry_stalled();
  // Sets every outgoing buffer on its way back to the pool.
  void reclaim() { reclaim(callers_distrusted_); }
  // From now on a caller may not be the one thread that appends to a batch without the mutex.
  void distrust_callers();

  // Not empty once a message was lost for want of memory.
  const std::string& failure() const { return failure_; }

 private:
  void receive(Bytes message) override;
  void reclaim(bool seize);
  void send_aged(Nanos now, Poller poller, bool seize);
  void send_open(Nanos opened_by, bool seize);
  void append_refused_copies(bool seize);
  template <class Act>
  void as_appender(std::span<Channel* const> channels, bool seize, Act act);

  WorkerContext context_;
  Registrar& registrar_;
  const Nanos batch_age_;
  const Nanos membarrier_gap_;
  const bool threads_;
  const bool crowded_;
  Nanos next_look_ = 0;
  Nanos issuing_until_ = 0;
  Nanos next_membarrier_ = 0;
  bool callers_distrusted_ = false;
  bool wants_membarrier_ = false;
  std::unordered_map<uint64_t, ChannelSet*> windows_;
  std::string failure_;
};

}  // namespace sluice
