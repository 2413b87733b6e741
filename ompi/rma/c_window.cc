// A window's life and its epochs, from C.
#include "ompi/rma/buffers.h"
#include "ompi/rma/c_handles.h"
#include "ompi/rma/gpu_windows.h"

using namespace sluice;
using namespace sluice::rma;

namespace {

static_assert(SLUICE_DYNAMIC == static_cast<int>(Flavor::kDynamic));

// Never destroyed: exit handlers may call MPI.
LockOrder& lock_order = *new LockOrder;

Hints read_hints(const sluice_window_plan& plan) {
  Hints hints(the_process().settings);
  for (const auto& [key, values, help] : Hints::table()) {
    std::array<char, 256> value;
    if (plan.find_hint(plan.info, key, value.data(), value.size())) hints.set(key, value.data());
  }
  return hints;
}

Group ranks_of(sluice_window* window, const sluice_members* members) {
  if (!members->name) return {members->size, [=](size_t i) { return members->ranks[i]; }};
  return {members->size,
          [=](size_t i) { return window->active().rank_of(members->name(members->context, i)); }};
}

template <class Body>
[[gnu::noinline]] void complete_with_staged(sluice_window* window, std::optional<Rank> rank,
                                            Body body) {
  Buffers::forget();
  const std::optional<Failure> failure = window->staging.finish(window->engine(), rank);
  body();
  if (failure) throw Failure(*failure);
}

// Serves a call that completes the operations on that rank, or on all.
template <class Body>
[[gnu::always_inline]] inline int complete(const char* call, sluice_window* window,
                                           std::optional<Rank> rank, Body body) {
  return serve(call, window, [=] {
    if (device::may_be_loaded() && device::any_loaded()) [[unlikely]] {
      return complete_with_staged(window, rank, body);
    }
    body();
  });
}

}  // namespace

bool sluice_can_serve(const void* base, uint64_t bytes) {
  return kind_of_window(base, bytes) == device::MemoryKind::kHost && touchable(base, bytes);
}

bool sluice_expects_gpu_memory(sluice_flavor flavor, const char* asserted_kinds) {
  return expects_gpu_memory(flavor == SLUICE_DYNAMIC, asserted_kinds);
}

size_t sluice_window_bytes() {
  static_assert(alignof(sluice_window) <= alignof(std::max_align_t));
  return sizeof(sluice_window);
}

int sluice_make_window(const sluice_group* group, const sluice_window_plan* plan, void* place,
                       void** base) {
  constexpr std::array kCalls{"MPI_Win_create", "MPI_Win_allocate", "MPI_Win_allocate_shared",
                              "MPI_Win_create_dynamic"};
  const auto make = [=] {
    WindowPlan wanted;
    wanted.flavor = static_cast<Flavor>(plan->flavor);
    wanted.base = static_cast<std::byte*>(plan->base);
    wanted.bytes = plan->bytes;
    wanted.unit = plan->unit;
    wanted.label.name = plan->name;
    wanted.refusal = settings_refusal();
    if (!wanted.refusal) wanted.refusal = refusal_of_window(plan->base, plan->bytes);
    if (!place) wanted.refusal.emplace(Cause::kMemory, "out of memory");
    RuntimeGroup collectives(*group);
    alignas(sluice_window) std::byte until_refused[sizeof(sluice_window)];
    const auto* window = new (place ? place : until_refused)
        sluice_window(the_process(), lock_order, collectives, wanted, read_hints(*plan));
    *base = window->base();
  };
  return guarded(
      kCalls[plan->flavor], [] { return nullptr; }, make);
}

int sluice_close_window(sluice_window* window) {
  return complete("MPI_Win_free", window, {}, [=] { window->close(); });
}

void sluice_end_window(sluice_window* window) {
  const Staging::Chunks in_use = window->staging.release();
  std::destroy_at(window);
}

const char* sluice_hint_key(size_t index) {
  return index < Hints::table().size() ? Hints::table()[index].key : nullptr;
}

const char* sluice_hint(sluice_window* window, const char* key, const char* typed) {
  const char* value = nullptr;
  serve("MPI_Win_set_info", window,
        [&] { value = typed ? window->set_hint(key, typed) : window->hint(key); });
  return value;
}

int sluice_attach(sluice_window* window, void* base, uint64_t bytes) {
  return serve("MPI_Win_attach", window, [=] {
    require_attachable(base, bytes);
    window->attach(base, bytes);
  });
}

int sluice_detach(sluice_window* window, const void* base) {
  return serve("MPI_Win_detach", window, [=] { window->detach(base); });
}

int sluice_shared_query(sluice_window* window, const int* rank, uint64_t* bytes, uint64_t* unit,
                        void** base) {
  return serve("MPI_Win_shared_query", window, [=] {
    const Segment segment = window->shared_query(rank ? std::optional(*rank) : std::nullopt);
    *bytes = segment.bytes;
    *unit = segment.unit;
    *base = segment.base;
  });
}

int sluice_lock(sluice_window* window, int rank, bool exclusive, bool unchecked) {
  const LockMode mode = exclusive ? LockMode::kExclusive : LockMode::kShared;
  return serve("MPI_Win_lock", window, [=] { window->passive().lock(rank, mode, unchecked); });
}

int sluice_unlock(sluice_window* window, int rank) {
  return complete("MPI_Win_unlock", window, rank, [=] { window->passive().unlock(rank); });
}

int sluice_lock_all(sluice_window* window, bool unchecked) {
  return serve("MPI_Win_lock_all", window, [=] { window->passive().lock_all(unchecked); });
}

int sluice_unlock_all(sluice_window* window) {
  return complete("MPI_Win_unlock_all", window, {}, [=] { window->passive().unlock_all(); });
}

int sluice_flush(sluice_window* window, int rank) {
  return complete("MPI_Win_flush", window, rank, [=] { window->passive().flush(rank); });
}

int sluice_flush_all(sluice_window* window) {
  return complete("MPI_Win_flush_all", window, {}, [=] { window->passive().flush_all(); });
}

int sluice_flush_local(sluice_window* window, int rank) {
  return complete("MPI_Win_flush_local", window, rank,
                  [=] { window->passive().flush_local(rank); });
}

int sluice_flush_local_all(sluice_window* window) {
  return complete("MPI_Win_flush_local_all", window, {},
                  [=] { window->passive().flush_local_all(); });
}

int sluice_sync(sluice_window* window) {
  return serve("MPI_Win_sync", window, [=] { window->passive().sync(); });
}

int sluice_fence(sluice_window* window, bool no_precede, bool no_succeed) {
  return complete("MPI_Win_fence", window, {},
                  [=] { window->active().fence(no_precede, no_succeed); });
}

int sluice_start_access(sluice_window* window, const sluice_members* targets) {
  return serve("MPI_Win_start", window, [=] { window->active().start(ranks_of(window, targets)); });
}

int sluice_complete(sluice_window* window) {
  return complete("MPI_Win_complete", window, {}, [=] { window->active().complete(); });
}

int sluice_post(sluice_window* window, const sluice_members* origins) {
  return serve("MPI_Win_post", window, [=] { window->active().post(ranks_of(window, origins)); });
}

int sluice_wait(sluice_window* window) {
  return serve("MPI_Win_wait", window, [=] { window->active().wait(); });
}

int sluice_test(sluice_window* window, int* done) {
  return serve("MPI_Win_test", window, [=] { *done = window->active().test(); });
}
