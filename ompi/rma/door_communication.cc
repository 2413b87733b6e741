// Puts, gets and atomics, from C.
#include "ompi/rma/door_handles.h"

using namespace sluice;
using namespace sluice::rma;

namespace {

static_assert(SLUICE_GET_ACCUMULATE == static_cast<int>(Action::kFetchAccumulate));
static_assert(SLUICE_USER_OP == kOps && SLUICE_BAND == static_cast<int>(Op::kBitAnd));

// One element's operands. As a copy, they also survive a result buffer that is the origin buffer.
using Operands = std::array<std::byte, 2 * kLargestElement>;

// All that the quick path leaves.
template <Action kAction>
[[gnu::noinline]] int patiently(const void* origin, int count, const sluice_type* type, int rank,
                                int64_t displacement, sluice_window* window, Op op, void* result) {
  constexpr std::array kCalls{"MPI_Put", "MPI_Get", "MPI_Accumulate", "MPI_Fetch_and_op",
                              "MPI_Compare_and_swap"};
  return serve(kCalls[static_cast<size_t>(kAction)], window, [=] {
    if (!type || !type->predefined) fail(Cause::kType, "the datatype must be a predefined one");
    if (window->try_plain(kAction, op, origin, result, count, *type, rank, displacement)) return;
    window->communicate({kAction,
                         op,
                         {origin, count, type},
                         {result, count, type},
                         rank,
                         displacement,
                         {nullptr, count, type}});
  });
}

template <Action kAction>
[[gnu::always_inline]] inline int plainly(const void* origin, int count, const sluice_type* type,
                                          int rank, int64_t displacement, sluice_window* window,
                                          Op op = Op::kNone, void* result = nullptr) {
  if (window->try_plain<false>(kAction, op, origin, result, count, *type, rank, displacement)) {
    return 0;
  }
  return patiently<kAction>(origin, count, type, rank, displacement, window, op, result);
}

int refuse_null_type(const char* call, sluice_window* window) {
  return serve(call, window, [] { fail(Cause::kType, "the datatype is null or not committed"); });
}

Side side_of(const sluice_side& side) { return {side.address, side.count, side.type}; }

}  // namespace

int sluice_put(const void* origin, int count, const sluice_type* type, int rank,
               int64_t displacement, sluice_window* window) {
  return plainly<Action::kPut>(origin, count, type, rank, displacement, window);
}

int sluice_get(void* result, int count, const sluice_type* type, int rank, int64_t displacement,
               sluice_window* window) {
  // The origin is never read, but analyzers cannot see that, and object to a null one.
  return plainly<Action::kGet>(result, count, type, rank, displacement, window, Op::kNone, result);
}

int sluice_accumulate(const void* origin, int count, const sluice_type* type, int rank,
                      int64_t displacement, sluice_window* window, sluice_op op) {
  return plainly<Action::kAccumulate>(origin, count, type, rank, displacement, window,
                                      static_cast<Op>(op));
}

int sluice_fetch_and_op(const void* origin, void* result, const sluice_type* type, int rank,
                        int64_t displacement, sluice_window* window, sluice_op op) {
  if (!type) return refuse_null_type("MPI_Fetch_and_op", window);
  Operands copy;
  if (origin == result && op != SLUICE_NO_OP && type->predefined) {
    origin = std::memcpy(copy.data(), origin, footprint(type->element));
  }
  return plainly<Action::kFetchAccumulate>(origin, 1, type, rank, displacement, window,
                                           static_cast<Op>(op), result);
}

int sluice_compare_and_swap(const void* origin, const void* expected, void* result,
                            const sluice_type* type, int rank, int64_t displacement,
                            sluice_window* window) {
  if (!type) return refuse_null_type("MPI_Compare_and_swap", window);
  Operands both;
  const size_t bytes = type->plain_bytes;
  copy_bytes(both.data(), static_cast<const std::byte*>(origin), bytes);
  copy_bytes(both.data() + bytes, static_cast<const std::byte*>(expected), bytes);
  return plainly<Action::kCompareSwap>(both.data(), 1, type, rank, displacement, window, Op::kNone,
                                       result);
}

int sluice_communicate(sluice_window* window, const sluice_call* call, bool* pending) {
  return serve(call->name, window, [=] {
    const bool unfinished =
        window->communicate({static_cast<Action>(call->action), static_cast<Op>(call->op),
                             side_of(call->origin), side_of(call->result), call->rank,
                             call->displacement, side_of(call->target), pending != nullptr});
    if (pending) *pending = unfinished;
  });
}

int sluice_notify(sluice_window* window, int rank, void* request) {
  return serve(current_call, window, [=] { window->notify(rank, static_cast<Request*>(request)); });
}
