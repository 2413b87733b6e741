// Puts, gets and atomics, from C.
#include "ompi/rma/door_handles.h"

using namespace sluice;
using namespace sluice::rma;

namespace {

static_assert(SLUICE_GET_ACCUMULATE == static_cast<int>(Action::kFetchAccumulate));
static_assert(SLUICE_USER_OP == kOps && SLUICE_BAND == static_cast<int>(Op::kBitAnd));

[[gnu::noinline]] void communicate_plainly(sluice_window* window, Action action, Op op,
                                           const void* origin, void* result, int count,
                                           const sluice_type* type, int rank,
                                           int64_t displacement) {
  window->communicate({action,
                       op,
                       {origin, count, type},
                       {result, count, type},
                       rank,
                       displacement,
                       {nullptr, count, type}});
}

[[gnu::always_inline]] inline void plainly(sluice_window* window, Action action, Op op,
                                           const void* origin, void* result, int count,
                                           const sluice_type* type, int rank,
                                           int64_t displacement) {
  if (!window->try_plain(action, op, origin, result, count, *type, rank, displacement)) {
    communicate_plainly(window, action, op, origin, result, count, type, rank, displacement);
  }
}

// One element's operands. As a copy, they also survive a result buffer that is the origin buffer.
using Operands = std::array<std::byte, 2 * kLargestElement>;

[[gnu::always_inline]] inline void require_predefined(const sluice_type* type) {
  if (!type || !type->predefined) fail(Cause::kType, "the datatype must be a predefined one");
}

Side side_of(const sluice_side& side) { return {side.address, side.count, side.type}; }

}  // namespace

#define INLINED __attribute__((always_inline))

int sluice_put(const void* origin, int count, const sluice_type* type, int rank,
               int64_t displacement, sluice_window* window) {
  return serve("MPI_Put", window, [=]() INLINED {
    plainly(window, Action::kPut, Op::kNone, origin, nullptr, count, type, rank, displacement);
  });
}

int sluice_get(void* result, int count, const sluice_type* type, int rank, int64_t displacement,
               sluice_window* window) {
  return serve("MPI_Get", window, [=]() INLINED {
    plainly(window, Action::kGet, Op::kNone, nullptr, result, count, type, rank, displacement);
  });
}

int sluice_accumulate(const void* origin, int count, const sluice_type* type, int rank,
                      int64_t displacement, sluice_window* window, sluice_op op) {
  return serve("MPI_Accumulate", window, [=]() INLINED {
    plainly(window, Action::kAccumulate, static_cast<Op>(op), origin, nullptr, count, type, rank,
            displacement);
  });
}

int sluice_fetch_and_op(const void* origin, void* result, const sluice_type* type, int rank,
                        int64_t displacement, sluice_window* window, sluice_op op) {
  return serve("MPI_Fetch_and_op", window, [=]() INLINED {
    require_predefined(type);
    Operands copy;
    const bool copied = origin == result && op != SLUICE_NO_OP;
    if (copied) std::memcpy(copy.data(), origin, footprint(type->element));
    plainly(window, Action::kFetchAccumulate, static_cast<Op>(op), copied ? copy.data() : origin,
            result, 1, type, rank, displacement);
  });
}

int sluice_compare_and_swap(const void* origin, const void* expected, void* result,
                            const sluice_type* type, int rank, int64_t displacement,
                            sluice_window* window) {
  return serve("MPI_Compare_and_swap", window, [=]() INLINED {
    require_predefined(type);
    Operands both;
    const size_t bytes = type->plain_bytes;
    copy_bytes(both.data(), static_cast<const std::byte*>(origin), bytes);
    copy_bytes(both.data() + bytes, static_cast<const std::byte*>(expected), bytes);
    plainly(window, Action::kCompareSwap, Op::kNone, both.data(), result, 1, type, rank,
            displacement);
  });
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
