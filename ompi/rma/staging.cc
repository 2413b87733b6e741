#include "ompi/rma/staging.h"

#include <mutex>

#include "ompi/rma/buffers.h"
#include "opal/engine/completion.h"
#include "opal/engine/issue.h"
#include "opal/memory/cursor.h"

namespace sluice::rma {
namespace {

// Long enough that a copy's fixed cost of some 10 microseconds is a small part of it.
constexpr uint64_t kChunkBytes = 512 << 10;
// For all windows of the process. Each thread's newest chunk may go beyond it.
constexpr uint64_t kStagingBudget = 8 << 20;

std::atomic<uint64_t> staging_bytes{0};

// Cuts one side of an operation into consecutive parts.
class Parts {
 public:
  explicit Parts(Shape shape) : cursor_(shape) {}

  // The offsets are those of the whole side. It lasts until the next call.
  Shape next(uint64_t bytes) {
    part_ = Layout(0);
    while (part_.bytes() < bytes) part_.add(cursor_.take(bytes - part_.bytes()));
    return {&part_, 1};
  }

 private:
  Cursor cursor_;
  Layout part_{0};
};

}  // namespace

// The host memory of one chunk, and where its results go.
class Staging::Chunk {
 public:
  Chunk(Target& to, Rank at) : target(to), rank(at) { charge(kOverhead); }
  Chunk(const Chunk&) = delete;
  ~Chunk() { staging_bytes -= charged_; }

  // These two make that side of `part` a contiguous one in host memory.
  void stage_operands(device::Gpu& gpu, Operation& part) {
    std::byte* packed = allocate(operands_, part.bytes);
    for (const Layout::Step& step : std::exchange(part.operand_shape, {}).layout->steps()) {
      gpu.read(part.operands, step.run, packed);
      packed += step.run.bytes();
    }
    part.operands = operands_.get();
  }
  void stage_results(device::Gpu& gpu, Operation& part) {
    const auto steps = std::exchange(part.result_shape, {}).layout->steps();
    charge(steps.size_bytes());
    runs_.assign(steps.begin(), steps.end());
    gpu_ = &gpu;
    base_ = std::exchange(part.results, allocate(results_, part.bytes));
  }

  // Once the engine has completed the chunk locally. Only the first call copies, and may fail. The
  // others return when that one has.
  void deliver() {
    const std::lock_guard guard(mutex_);
    const std::byte* packed = results_.get();
    for (const Layout::Step& step : std::exchange(runs_, {})) {
      gpu_->write(base_, step.run, packed);
      packed += step.run.bytes();
    }
    operands_.reset();
    results_.reset();
    staging_bytes -= std::exchange(charged_, kOverhead) - kOverhead;
  }

  Target& target;
  const Rank rank;
  Channel* channel = nullptr;         // on which the engine still uses the chunk's buffers
  std::atomic<bool> finished{false};  // no later call needs to wait for it

 private:
  static constexpr uint64_t kOverhead = 256;

  void charge(uint64_t bytes) {
    charged_ += bytes;
    staging_bytes += bytes;
  }
  std::byte* allocate(std::unique_ptr<std::byte[]>& buffer, uint64_t bytes) {
    buffer = std::make_unique<std::byte[]>(bytes);
    charge(bytes);
    return buffer.get();
  }

  std::mutex mutex_;  // held across copies, which may wait for the GPU
  uint64_t charged_ = 0;
  std::unique_ptr<std::byte[]> operands_;
  std::unique_ptr<std::byte[]> results_;
  device::Gpu* gpu_ = nullptr;
  std::byte* base_ = nullptr;
  std::vector<Layout::Step> runs_;
};

namespace {

// After a failure of `wait` the window is lost, and the engine has let go of all buffers.
template <class Wait>
std::optional<Failure> finish_chunks(const Staging::Chunks& chunks, Wait wait) {
  std::optional<Failure> first;
  for (const auto& chunk : chunks) {
    try {
      if (!chunk->finished) wait(*chunk);
      chunk->deliver();
    } catch (const std::exception&) {
      if (!first) first = current_failure();
    }
    chunk->finished = true;
  }
  return first;
}

}  // namespace

Channel* Staging::issue(sluice::Window& engine, Target& target, const Operation& operation,
                        bool with_request) {
  const Gpus gpus{
      Buffers::gpu_of("origin", operation.operands, operation.operand_shape, with_request),
      Buffers::gpu_of("result", operation.results, operation.result_shape, with_request)};
  if (!gpus.operands && !gpus.results) return sluice::issue(engine, target, operation);
  Chunks chunks = issue_chunks(engine, target, operation, gpus);
  if (!with_request || chunks.empty()) return nullptr;
  // A request waits on one channel, and chunks of different sizes may have taken two.
  Channel* const channel = chunks.back()->channel;
  if (std::ranges::any_of(chunks, [=](const auto& chunk) { return chunk->channel != channel; })) {
    if (const auto failure = finish(engine, operation.rank)) throw Failure(*failure);
    return nullptr;
  }
  const Guard guard(mutex_);
  std::erase_if(requests_, [](const auto& old) { return old.first == std::this_thread::get_id(); });
  requests_.emplace_back(std::this_thread::get_id(), std::move(chunks));
  return channel;
}

// Returns the chunks that are unfinished.
Staging::Chunks Staging::issue_chunks(sluice::Window& engine, Target& target,
                                      const Operation& operation, Gpus gpus) {
  const uint64_t element = packed_bytes(operation.kind.element);
  Parts targets(operation.target_shape);
  Parts operands(operation.operand_shape);
  Parts results(operation.result_shape);
  Chunks chunks;
  uint64_t issued = 0;
  try {
    while (issued < operation.bytes) {
      Operation part = operation;
      part.bytes = std::min(operation.bytes - issued, kChunkBytes / element * element);
      part.target_shape = targets.next(part.bytes);
      const auto chunk = std::make_shared<Chunk>(target, operation.rank);
      if (part.operand_shape.layout) {
        part.operand_shape = operands.next(part.bytes);
        if (gpus.operands) chunk->stage_operands(*gpus.operands, part);
      }
      if (part.result_shape.layout) {
        part.result_shape = results.next(part.bytes);
        if (gpus.results) chunk->stage_results(*gpus.results, part);
      }
      chunk->channel = sluice::issue(engine, target, part);
      issued += part.bytes;
      engine.count(Counter::kStagedBytes, part.bytes);
      keep(engine, chunk);
      chunks.push_back(chunk);
      std::erase_if(chunks, [](const auto& one) { return one->finished.load(); });
    }
  } catch (const std::exception&) {
    const Failure failure = current_failure();
    if (issued == 0 || failure.cause() == Cause::kPeer) throw;
    finish(engine, operation.rank);  // a call that fails lets go of its buffers
    fail(failure.cause(), failure.what(), "; ", issued, " of the operation's ", operation.bytes,
         " bytes had been issued");
  }
  return chunks;
}

// Only the chunk's own rank is waited for: another may not yet have granted its lock.
void Staging::keep(sluice::Window& engine, const std::shared_ptr<Chunk>& chunk) {
  if (!chunk->channel) {
    chunk->finished = true;
    return chunk->deliver();
  }
  {
    const Guard guard(mutex_);
    unfinished_.push_back(chunk);
    any_unfinished_ = true;
  }
  if (staging_bytes <= kStagingBudget) return;
  if (const auto failure = finish(engine, chunk->rank)) throw Failure(*failure);
}

LastStep Staging::last_step(Runtime& runtime) {
  const Guard guard(mutex_);
  const auto own = std::ranges::find(requests_, std::this_thread::get_id(),
                                     &std::pair<std::thread::id, Chunks>::first);
  if (own == requests_.end()) return {};
  Chunks chunks = std::move(own->second);
  requests_.erase(own);
  return [&runtime, chunks = std::move(chunks)] {
    const auto failure = finish_chunks(chunks, [](const Chunk&) {});
    if (failure) runtime.log(text("a request: ", failure->what()));
    return failure ? failure->cause() : Cause::kNone;
  };
}

// The chunks stay listed meanwhile, as another thread's call may have to wait for them too.
std::optional<Failure> Staging::finish(sluice::Window& engine, std::optional<Rank> rank) {
  if (!any_unfinished_) return {};
  Chunks chunks;
  {
    const Guard guard(mutex_);
    std::ranges::copy_if(unfinished_, std::back_inserter(chunks),
                         [=](const auto& chunk) { return !rank || chunk->rank == *rank; });
  }
  if (chunks.empty()) return {};
  // One wait covers all that were listed before it.
  auto failure = finish_chunks(chunks, [&, waited = false](Chunk& chunk) mutable {
    if (!waited) rank ? flush_local(engine, chunk.target, *rank) : flush_local_all(engine);
    waited = true;
  });
  const Guard guard(mutex_);
  std::erase_if(unfinished_, [](const auto& chunk) { return chunk->finished.load(); });
  any_unfinished_ = !unfinished_.empty();
  return failure;
}

}  // namespace sluice::rma
