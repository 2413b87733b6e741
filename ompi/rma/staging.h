// Operations whose origin or result buffer is GPU memory, which the engine cannot touch.
//
// Such an operation is cut into chunks of whole elements, and each is issued with a copy in host
// memory. Operands are copied from the GPU before their chunk is issued. Results are copied to it
// when the chunk is finished: by the call that completes the operation, or as its request ends.
// Once the copies of a process fill its budget, a call finishes its chunks before it goes on.
#pragma once

#include <thread>

#include "opal/device/gpu.h"
#include "opal/engine/operation.h"
#include "opal/engine/window.h"

namespace sluice::rma {

// One for a window. Any application thread may call anything.
class Staging {
 public:
  class Chunk;
  using Chunks = std::vector<std::shared_ptr<Chunk>>;

  // As the engine's issue(), for buffers of either kind.
  Channel* issue(sluice::Window& engine, Target& target, const Operation& operation,
                 bool with_request);
  // What is left to do once the request of this thread's last call has completed in the engine.
  LastStep last_step(Runtime& runtime);
  // To precede each call that completes the operations on that rank, or on all. It returns the
  // first failure, for the caller to raise once that call has done its own work.
  std::optional<Failure> finish(sluice::Window& engine, std::optional<Rank> rank);
  // For a window that ends without a close: these must outlive the engine's use of them.
  Chunks release() { return std::move(unfinished_); }

 private:
  // Null for a side in host memory.
  struct Gpus {
    device::Gpu* operands;
    device::Gpu* results;
  };

  Chunks issue_chunks(sluice::Window& engine, Target& target, const Operation& operation,
                      Gpus gpus);
  void keep(sluice::Window& engine, const std::shared_ptr<Chunk>& chunk);

  std::atomic<bool> any_unfinished_{false};
  Mutex mutex_;
  Chunks unfinished_;                                         // oldest first
  std::vector<std::pair<std::thread::id, Chunks>> requests_;  // between issue() and last_step()
};

}  // namespace sluice::rma
