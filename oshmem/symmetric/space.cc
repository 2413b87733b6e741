#include "oshmem/symmetric/space.h"

#include <algorithm>

#include "oshmem/symmetric/sharing.h"

namespace sluice::shmem {
namespace {

// Also a barrier.
uint64_t largest(Collectives& pes, uint64_t own) {
  const Gathered all = pes.allgather(std::as_bytes(std::span(&own, 1)));
  for (Rank pe = 0; pe < pes.size(); ++pe) {
    own = std::max(own, load<uint64_t>(all->data() + pe * sizeof own));
  }
  return own;
}

bool has_neighbours(const Window& window) { return window.neighbourhood.size() > 1; }

}  // namespace

Space::Space(Process& process, Collectives& pes, Pages heap_pages,
             const std::optional<Failure>& refusal)
    : process_(process), pes_(pes.size()) {
  WindowPlan plan;
  plan.flavor = Flavor::kAllocate;
  plan.alignment = page_bytes();
  plan.sparse = true;
  plan.refusal = refusal;
  add_segment(pes, heap_pages, "symmetric heap", plan);

  std::vector<Pages> statics = find_static_data();
  statics.resize(largest(pes, statics.size()));  // PEs may run different executables
  if (has_neighbours(heap())) {
    share_heap(heap_pages, heap().base());
    uint64_t bytes = heap_pages.size();
    for (const Pages data : statics) bytes += data.size();
    short_of_room_ =
        !has_room(process.settings.backing_directory, bytes * heap().neighbourhood.size());
  }
  plan.sparse = !short_of_room_;
  for (const Pages data : statics) {
    const Window& window = add_segment(pes, data, "static data", plan);
    if (has_neighbours(window) && !data.empty()) share_static_data(data, window.base());
  }
  largest(pes, 0);  // nobody stores into a neighbour's data while that is being copied
}

Window& Space::add_segment(Collectives& pes, Pages pages, const char* name, WindowPlan plan) {
  plan.base = pages.data();
  plan.bytes = pages.size();
  plan.label = {name, "symmetric"};
  segments_.push_back({pages, make_window(process_, pes, plan)});
  return *segments_.back().window;
}

void Space::close() {
  quiet();
  for (const Segment& segment : segments_) close_window(*segment.window);
}

void Space::reserve(std::span<std::byte> memory) const {
  if (short_of_room_) take_pages(memory);
}

void* Space::pointer(const void* symmetric, int pe) {
  const Place place = locate(symmetric, 1, pe);
  return place.target.direct() ? place.target.base + place.offset : nullptr;
}

// Only the batches of one channel keep their order. All else that went to the PE must land first.
void Space::honour_fence(Window& window, Target& target, bool by_rdma) {
  const uint64_t reached = stamp(by_rdma);
  for (const Segment& other : segments_) {
    if (other.window.get() == &window || !other.window->channels.any_active()) continue;
    if (const Target* same_pe = other.window->find_target(target.rank)) {
      flush_channel(*other.window, *same_pe->channel);
    }
  }
  by_rdma ? flush_channel(window, *target.channel) : settle_transfers(window, *target.channel);
  if (target.access.open_in.exchange(reached) == 0) prepare_target(window, target);
}

void Space::quiet() {
  const auto busy = [](const Segment& segment) { return segment.window->channels.any_active(); };
  // The windows' round trips overlap.
  if (std::count_if(segments_.begin(), segments_.end(), busy) > 1) process_.send_open_batches();
  for (const Segment& segment : segments_) flush_all(*segment.window);
}

// A program that tests between its updates keeps its batches. One that only tests is waiting.
void Space::missed() {
  if (spinning_.exchange(true, std::memory_order_relaxed)) process_.send_open_batches();
  process_.poll();
  heap().nudge();
}

void Space::found() {
  if (heap().roster.all_neighbours) return;
  for (const Segment& segment : segments_) const Guard guard(segment.window->control().atomicity);
}

void Space::refuse_pe(int pe) const {
  fail(Cause::kRank, "there is no PE ", pe, "; the PEs are 0 to ", pes_ - 1);
}

void Space::refuse_address(const void* symmetric, uint64_t bytes, int pe) {
  fail(Cause::kRange, "the ", bytes, " bytes at ", symmetric, " are not symmetric memory of PE ",
       pe);
}

}  // namespace sluice::shmem
