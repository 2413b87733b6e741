// The symmetric memory of all PEs: one window for the heap and one for each stretch of static data.
// The windows have no epochs. They are open to every PE from start to end.
#pragma once

#include "opal/engine/completion.h"
#include "opal/engine/creation.h"
#include "opal/engine/issue.h"
#include "opal/engine/wait.h"
#include "oshmem/symmetric/static_data.h"

namespace sluice::shmem {

class Space final : Ordering {
 public:
  // Collective. `refusal` is why this PE cannot take part, if so.
  Space(Process& process, Collectives& pes, Pages heap, const std::optional<Failure>& refusal);
  // Collective.
  void close();

  void* pointer(const void* symmetric, int pe);
  std::span<const int> sharers() const { return sharers_; }

  // Atomics copy their operands at once. Other buffers are free on return only if `blocking`.
  [[gnu::always_inline]] void issue(OpKind kind, const void* symmetric, int pe,
                                    const void* operands, void* results, uint64_t bytes,
                                    bool blocking) {
    const auto [window, target, offset] = locate(symmetric, bytes, pe);
    tests_.restart();
    const Channel* busy = sluice::issue(window, target,
                                        {.kind = kind,
                                         .offset = offset,
                                         .bytes = bytes,
                                         .operands = static_cast<const std::byte*>(operands),
                                         .results = static_cast<std::byte*>(results),
                                         .rank = static_cast<Rank>(pe)},
                                        this);
    if (!blocking) return;
    if (busy) {
      flush_local(window, target, pe);
    } else if (kind.action == Action::kGet) {
      order_mapped_accesses();
      window.maybe_poll();  // programs spin on gets
    }
  }

  // Waits for no other PE: the next operation to each PE does, if it could overtake an earlier one.
  void fence() {
    end_streams(heap());
    order_mapped_accesses();
    Ordering::fence();
  }
  void quiet();

  // For variables of this PE. `done` is called until it holds.
  template <class Done>
  void wait(Done done);
  // A look at them has found nothing.
  void missed();
  // A look has found something. Returns once the batch that brought it is applied to its end, so
  // that the caller sees all that came before, and may overwrite it.
  void found();

 private:
  struct Segment {
    Pages pages;
    std::unique_ptr<Window> window;
  };
  struct Place {
    Window& window;
    Target& target;
    uint64_t offset;
  };

  [[gnu::always_inline]] Place locate(const void* symmetric, uint64_t bytes, int pe) {
    if (static_cast<Rank>(pe) >= pes_) [[unlikely]] {
      refuse_pe(pe);
    }
    for (const auto& [pages, window] : segments_) {
      const uint64_t offset =
          reinterpret_cast<uintptr_t>(symmetric) - reinterpret_cast<uintptr_t>(pages.data());
      if (offset >= pages.size()) continue;
      const uint64_t size = window->group().bytes[pe];
      if (offset >= size || bytes > size - offset) break;
      return {*window, window->targets().routed_or_own(pe), offset};
    }
    refuse_address(symmetric, bytes, pe);
  }

  void await_earlier(Window& window, Target& target, bool outside_batches) override;

  void add_segment(Collectives& pes, Pages pages, const char* name, WindowPlan plan);
  Window& heap() const { return *segments_.front().window; }
  Awaited variable() const {
    return {Counter::kEpochWaitNs, heap().rank(), "a peer to change its variable"};
  }
  [[noreturn]] void refuse_pe(int pe) const;
  [[noreturn]] static void refuse_address(const void* symmetric, uint64_t bytes, int pe);

  Process& process_;
  const Rank pes_;
  std::vector<Segment> segments_;
  std::vector<int> sharers_;
  alignas(kCacheLine) Tests tests_;  // that have missed since anything was issued or found
};

template <class Done>
void Space::wait(Done done) {
  end_streams(heap());
  if (done()) return;
  process_.workers.send_open_batches();
  wait_until(heap(), variable(), done);
}

}  // namespace sluice::shmem
