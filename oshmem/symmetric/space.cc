#include "oshmem/symmetric/space.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "opal/engine/cached_reads.h"
#include "opal/engine/routing.h"

namespace sluice::shmem {
namespace {

// Also a barrier. It is for small numbers.
uint64_t largest(Collectives& pes, uint64_t own) {
  uint64_t found = 0;
  while (pes.combined(own > found)) ++found;
  return found;
}

// Puts the window's shared pages in place of the heap's, which nothing has used yet. They stay
// there after the window ends.
bool share_heap(Pages heap, const Window& window) {
  if (window.base() == heap.data()) return true;
  // The bare system call, because the hook that UCX puts on mremap drops the last argument.
  if (syscall(SYS_mremap, window.base(), 0, heap.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
              heap.data()) == -1) {
    return false;
  }
  // Shared pages survive this. It tells the registration caches that the old ones are gone.
  madvise(heap.data(), heap.size(), MADV_DONTNEED);
  return true;
}

}  // namespace

Space::Space(Process& process, Collectives& pes, Pages heap_pages,
             const std::optional<Failure>& refusal)
    : process_(process), pes_(pes.size()) {
  WindowPlan plan;
  plan.flavor = Flavor::kAllocate;
  plan.alignment = page_bytes();
  plan.refusal = refusal;
  add_segment(pes, heap_pages, "symmetric heap", plan);
  plan.flavor = Flavor::kCreate;
  if (largest(pes, !share_heap(heap_pages, heap()))) {
    segments_.clear();
    add_segment(pes, heap_pages, "symmetric heap", plan);
  }
  for (size_t place = 0; place < heap().mapped().size(); ++place)
    sharers_.push_back(static_cast<int>(heap().mapped().rank_at(place)));

  // Static data stay where they are. Moving them into shared pages takes a copy and a remapping,
  // and would lose what any other thread stored between the two.
  std::vector<Pages> statics = find_static_data();
  statics.resize(largest(pes, statics.size()));  // PEs may run different executables
  for (const Pages data : statics) add_segment(pes, data, "static data", plan);
}

void Space::add_segment(Collectives& pes, Pages pages, const char* name, WindowPlan plan) {
  plan.base = pages.data();
  plan.bytes = pages.size();
  plan.label = {name, "symmetric"};
  segments_.push_back({pages, make_window(process_, pes, plan)});
  Window& window = *segments_.back().window;
  window.note_own_memory();
  start_read_cache(window, process_.settings.read_cache);
}

void Space::close() {
  quiet();
  for (const Segment& segment : segments_) close_window(*segment.window);
}

void* Space::pointer(const void* symmetric, int pe) {
  const Place place = locate(symmetric, 1, pe);
  return place.target.direct() ? place.target.base + place.offset : nullptr;
}

// Only the batches of one channel keep their order. All else that went to the PE, or to any PE of a
// host, must land first.
void Space::await_earlier(Window& window, Target& target, bool outside_batches) {
  for (const Segment& segment : segments_) {
    Window& other = *segment.window;
    if (!other.channels().any_active()) continue;
    RoutedTarget* routed = other.targets().find_routed(target.rank);
    const Target* same_pe = other.targets().find(target.rank);
    std::vector<Channel*> channels;
    if (routed && target.routed) channels = straight_channels(*routed);
    if (routed && routed != &target) channels.push_back(routed->channel);
    if (!target.routed && same_pe && same_pe != &target && same_pe->channel)
      channels.push_back(same_pe->channel);
    for (Channel* channel : channels) flush_channel(other, *channel);
  }
  if (!target.direct()) {
    outside_batches ? flush_channel(window, *target.channel)
                    : order_channel(window, *target.channel);
  }
}

void Space::quiet() {
  const auto busy = [](const Segment& segment) { return segment.window->channels().any_active(); };
  // The windows' round trips overlap.
  if (std::count_if(segments_.begin(), segments_.end(), busy) > 1)
    process_.workers.send_open_batches();
  for (const Segment& segment : segments_) flush_all(*segment.window);
}

// A program that tests between its updates keeps its batches. One that only tests is waiting.
void Space::missed() {
  process_.news.note();
  if (tests_.running()) {
    end_streams(heap());
    process_.workers.send_open_batches();
  }
  process_.workers.poll();
  heap().maybe_poll();
  tests_.missed(heap(), variable());
}

void Space::found() {
  process_.news.note();
  tests_.restart();
  for (const Segment& segment : segments_) {
    Window& window = *segment.window;
    if (!window.group().all_local) lock_atomicity(window, window.rank(), window.control());
  }
}

void Space::refuse_pe(int pe) const {
  fail(Cause::kRank, "there is no PE ", pe, "; the PEs are 0 to ", pes_ - 1);
}

void Space::refuse_address(const void* symmetric, uint64_t bytes, int pe) {
  fail(Cause::kRange, "the ", bytes, " bytes at ", symmetric, " are not symmetric memory of PE ",
       pe);
}

}  // namespace sluice::shmem
