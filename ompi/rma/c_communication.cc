// Puts, gets and atomics, from C.
#include "ompi/rma/buffers.h"
#include "ompi/rma/c_handles.h"

using namespace sluice;
using namespace sluice::rma;

namespace {

static_assert(SLUICE_GET_ACCUMULATE == static_cast<int>(Action::kFetchAccumulate));
static_assert(SLUICE_USER_OP == kOps && SLUICE_BAND == static_cast<int>(Op::kBitAnd));

// One element's operands. As a copy, they also survive a result buffer that is the origin buffer.
using Operands = std::array<std::byte, 2 * kLargestElement>;

// An op that takes no register.
template <Op kOp>
using Constant = std::integral_constant<Op, kOp>;

constexpr const char* name_of(Action action) {
  constexpr std::array kCalls{"MPI_Put", "MPI_Get", "MPI_Accumulate", "MPI_Fetch_and_op",
                              "MPI_Compare_and_swap"};
  return kCalls[static_cast<size_t>(action)];
}

// Out of line, so that communicate_from_host() needs no stack frame.
template <Action kAction, class OpOrConstant>
[[gnu::noinline]] int communicate_guarded(const void* origin, int64_t count,
                                          const sluice_type* type, int rank, int64_t displacement,
                                          sluice_window* window, OpOrConstant op, void* result) {
  return serve(
      name_of(kAction), window, [=]() __attribute__((always_inline)) {
        // A side that is never used is not null either, as analyzers would object to that.
        void* into = OpKind{kAction}.fetches() ? result : const_cast<void*>(origin);
        window->communicate(
            UniformCall{kAction, op, origin, into, count, *type, rank, displacement});
      });
}

// For buffers that the CPU can read. Tries the fast path to the rank's own target, or with
// `kRouted` to the routed one. The second has a function of its own, so that the first needs few
// registers.
template <Action kAction, bool kRouted = false, class OpOrConstant>
[[gnu::always_inline]] inline int communicate_from_host(const void* origin, int64_t count,
                                                        const sluice_type* type, int rank,
                                                        int64_t displacement, sluice_window* window,
                                                        OpOrConstant op, void* result) {
  Target* const target =
      kRouted ? window->access().if_routed(rank) : window->access().if_open(rank);
  if constexpr (!kRouted) {
    if (!target) {
      return [](auto... same) __attribute__((noinline, flatten)) {
        return communicate_from_host<kAction, true>(same...);
      }
      (origin, count, type, rank, displacement, window, op, result);
    }
  }
  const UniformCall call{kAction, op, origin, result, count, *type, rank, displacement};
  if (target && window->try_communicate(call, *target, kRouted)) [[likely]] {
    return 0;
  }
  return communicate_guarded<kAction>(origin, count, type, rank, displacement, window, op, result);
}

// As Window::communicate(), for buffers that may be a GPU's.
Channel* communicate_staged(sluice_window* window, const Call& call) {
  const auto [target, operation] = window->admit(call);
  if (operation.bytes == 0) return nullptr;
  Channel* const unfinished =
      window->staging.issue(window->engine(), target, operation, call.with_request);
  order_mapped_accesses();  // a request may be complete as it is
  return unfinished;
}

[[gnu::noinline]] int communicate_staged(sluice_window* window, const UniformCall& call) {
  return serve(name_of(call.action), window,
               [&] { communicate_staged(window, sluice_window::as_call(call)); });
}

int forget_buffers_on(int error) {
  if (error != 0) [[unlikely]] {
    Buffers::forget();
  }
  return error;
}

// Whether `is_host` holds for each buffer that a call of a predefined type uses.
template <class IsHost>
[[gnu::always_inline]] inline bool all_buffers(IsHost is_host, OpKind kind, const void* origin,
                                               const void* result, int64_t count,
                                               const Datatype& type) {
  const uint64_t bytes = static_cast<uint64_t>(count) * type.plain_bytes;
  return (!kind.has_operand() || is_host(origin, bytes)) &&
         (!kind.fetches() || is_host(result, bytes));
}

template <Action kAction, class OpOrConstant>
[[gnu::noinline]] int communicate_after_asking(const void* origin, int64_t count,
                                               const sluice_type* type, int rank,
                                               int64_t displacement, sluice_window* window,
                                               OpOrConstant op, void* result) {
  void* into = OpKind{kAction}.fetches() ? result : const_cast<void*>(origin);
  const bool on_host = all_buffers(Buffers::on_host, {kAction, {}, op}, origin, into, count, *type);
  return forget_buffers_on(
      on_host
          ? communicate_guarded<kAction>(origin, count, type, rank, displacement, window, op, into)
          : communicate_staged(
                window, UniformCall{kAction, op, origin, into, count, *type, rank, displacement}));
}

// For a process that may have a GPU runtime.
template <Action kAction, class OpOrConstant>
[[gnu::noinline]] int communicate_from_anywhere(const void* origin, int64_t count,
                                                const sluice_type* type, int rank,
                                                int64_t displacement, sluice_window* window,
                                                OpOrConstant op, void* result) {
  void* into = OpKind{kAction}.fetches() ? result : const_cast<void*>(origin);
  if (all_buffers(Buffers::known_on_host, {kAction, {}, op}, origin, into, count, *type))
      [[likely]] {
    return communicate_from_host<kAction>(origin, count, type, rank, displacement, window, op,
                                          into);
  }
  return communicate_after_asking<kAction>(origin, count, type, rank, displacement, window, op,
                                           into);
}

template <Action kAction, class OpOrConstant = Constant<Op::kNone>>
[[gnu::always_inline]] inline int communicate(const void* origin, int64_t count,
                                              const sluice_type* type, int rank,
                                              int64_t displacement, sluice_window* window,
                                              OpOrConstant op = {}, void* result = nullptr) {
  if (device::may_be_loaded()) [[unlikely]] {
    return communicate_from_anywhere<kAction>(origin, count, type, rank, displacement, window, op,
                                              result);
  }
  return communicate_from_host<kAction>(origin, count, type, rank, displacement, window, op,
                                        result);
}

int refuse_null_type(const char* call, sluice_window* window) {
  return serve(call, window, [] { fail(Cause::kType, "the datatype is null or not committed"); });
}

[[gnu::noinline]] int swap_any_width(const void* origin, const void* expected, void* result,
                                     const sluice_type* type, int rank, int64_t displacement,
                                     sluice_window* window) {
  if (!type) return refuse_null_type("MPI_Compare_and_swap", window);
  Operands both;
  const size_t bytes = type->swappable ? type->layout.bytes() : 0;
  const int error = serve("MPI_Compare_and_swap", window, [&] {
    Buffers::read("origin", both.data(), origin, bytes);
    Buffers::read("compare", both.data() + bytes, expected, bytes);
  });
  if (error != 0) return forget_buffers_on(error);
  return communicate<Action::kCompareSwap>(both.data(), 1, type, rank, displacement, window,
                                           Constant<Op::kNone>{}, result);
}

// With a constant width, the operands stay in registers.
template <class Word>
[[gnu::always_inline]] inline bool try_swap(const void* origin, const void* expected, void* result,
                                            const sluice_type& type, int rank, int64_t displacement,
                                            sluice_window* window) {
  const std::array both{load<Word>(origin), load<Word>(expected)};
  const UniformCall call{Action::kCompareSwap, Op::kNone, both.data(), result, 1, type, rank,
                         displacement};
  if (Target* own = window->access().if_open(rank))
    return window->try_communicate(call, *own, false, sizeof(Word));
  Target* const routed = window->access().if_routed(rank);
  return routed && window->try_communicate(call, *routed, true, sizeof(Word));
}

// For an origin buffer that is also the result buffer.
[[gnu::noinline]] int fetch_in_place(void* buffer, const sluice_type* type, int rank,
                                     int64_t displacement, sluice_window* window, Op op) {
  Operands copy;
  const bool read = op != Op::kNone && type->one_element;
  const int error = serve("MPI_Fetch_and_op", window, [&] {
    if (read) Buffers::read("origin", copy.data(), buffer, footprint(type->element));
  });
  if (error != 0) return forget_buffers_on(error);
  return communicate<Action::kFetchAccumulate>(read ? copy.data() : buffer, 1, type, rank,
                                               displacement, window, op, buffer);
}

Side side_of(const sluice_side& side) { return {side.address, side.count, side.type}; }

}  // namespace

[[gnu::flatten]] int sluice_put(const void* origin, int64_t count, const sluice_type* type,
                                int rank, int64_t displacement, sluice_window* window) {
  return communicate<Action::kPut>(origin, count, type, rank, displacement, window);
}

[[gnu::flatten]] int sluice_get(void* result, int64_t count, const sluice_type* type, int rank,
                                int64_t displacement, sluice_window* window) {
  // The origin is never read, but analyzers cannot see that, and object to a null one.
  return communicate<Action::kGet>(result, count, type, rank, displacement, window,
                                   Constant<Op::kNone>{}, result);
}

[[gnu::flatten]] int sluice_add(const void* origin, int64_t count, const sluice_type* type,
                                int rank, int64_t displacement, sluice_window* window) {
  return communicate<Action::kAccumulate>(origin, count, type, rank, displacement, window,
                                          Constant<Op::kSum>{});
}

[[gnu::flatten]] int sluice_accumulate(const void* origin, int64_t count, const sluice_type* type,
                                       int rank, int64_t displacement, sluice_window* window,
                                       sluice_op op) {
  return communicate<Action::kAccumulate>(origin, count, type, rank, displacement, window,
                                          static_cast<Op>(op));
}

int sluice_fetch_and_op(const void* origin, void* result, const sluice_type* type, int rank,
                        int64_t displacement, sluice_window* window, sluice_op op) {
  if (!type) return refuse_null_type("MPI_Fetch_and_op", window);
  if (origin == result) [[unlikely]] {
    return fetch_in_place(result, type, rank, displacement, window, static_cast<Op>(op));
  }
  return communicate<Action::kFetchAccumulate>(origin, 1, type, rank, displacement, window,
                                               static_cast<Op>(op), result);
}

[[gnu::flatten]] int sluice_compare_and_swap(const void* origin, const void* expected, void* result,
                                             const sluice_type* type, int rank,
                                             int64_t displacement, sluice_window* window) {
  const uint32_t bytes = type && !device::may_be_loaded() ? type->plain_bytes : 0;
  const bool done =
      bytes == sizeof(uint32_t)
          ? try_swap<uint32_t>(origin, expected, result, *type, rank, displacement, window)
          : bytes == sizeof(uint64_t) &&
                try_swap<uint64_t>(origin, expected, result, *type, rank, displacement, window);
  return done ? 0 : swap_any_width(origin, expected, result, type, rank, displacement, window);
}

int sluice_communicate(sluice_window* window, const sluice_call* call, void** pending) {
  return forget_buffers_on(serve(call->name, window, [=] {
    const Call wanted{static_cast<Action>(call->action),
                      static_cast<Op>(call->op),
                      side_of(call->origin),
                      side_of(call->result),
                      call->rank,
                      call->displacement,
                      side_of(call->target),
                      pending != nullptr};
    Channel* const unfinished =
        device::may_be_loaded() ? communicate_staged(window, wanted) : window->communicate(wanted);
    if (pending) *pending = unfinished;
  }));
}

int sluice_notify(sluice_window* window, void* pending, void* request) {
  return serve(current_call, window, [=] {
    notify_when_done(
        *static_cast<Channel*>(pending), static_cast<Request*>(request),
        device::may_be_loaded() ? window->staging.last_step(the_process().runtime) : LastStep{});
  });
}
