// Puts, gets and atomics, from C.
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

// The ways on from plainly(): for a call that it could not check, for one that it could not finish,
// and for one that goes by host. They stay out of line, so that it needs no stack frame.
template <Action kAction, class OpOrConstant>
[[gnu::noinline]] int generally(const void* origin, int64_t count, const sluice_type* type,
                                int rank, int64_t displacement, sluice_window* window,
                                OpOrConstant op, void* result) {
  return serve(name_of(kAction), window, [=] {
    if (!type->one_element) fail(Cause::kType, "the datatype must be a predefined one");
    window->communicate({kAction,
                         op,
                         {origin, count, type},
                         {result, count, type},
                         rank,
                         displacement,
                         {nullptr, count, type}});
  });
}

template <Action kAction, class OpOrConstant>
[[gnu::noinline]] int contiguously(const void* origin, uint64_t bytes, Element element,
                                   Target* target, uint64_t offset, sluice_window* window,
                                   OpOrConstant op, void* result) {
  return serve(name_of(kAction), window, [=] {
    const OpKind kind{kAction, element, op};
    // As in sluice_get, a side that is never used is not null.
    void* into = kind.fetches() ? result : const_cast<void*>(origin);
    window->issue_plain(kind, {target, offset, bytes}, origin, into);
  });
}

template <Action kAction, class OpOrConstant>
[[gnu::noinline]] int by_host(const void* origin, int64_t count, const sluice_type* type, int rank,
                              int64_t displacement, sluice_window* window, OpOrConstant op,
                              void* result) {
  // As in sluice_get, a side that is never used is not null.
  void* into = OpKind{kAction}.fetches() ? result : const_cast<void*>(origin);
  if (window->try_by_host(kAction, op, origin, into, count, *type, rank, displacement)) return 0;
  return generally<kAction>(origin, count, type, rank, displacement, window, op, result);
}

// A call with one predefined type and one count on all sides.
template <Action kAction, class OpOrConstant = Constant<Op::kNone>>
[[gnu::always_inline]] inline int plainly(const void* origin, int64_t count,
                                          const sluice_type* type, int rank, int64_t displacement,
                                          sluice_window* window, OpOrConstant op = {},
                                          void* result = nullptr) {
  Target* target = window->access().if_open(rank);
  if (!target) [[unlikely]] {
    return by_host<kAction>(origin, count, type, rank, displacement, window, op, result);
  }
  const Plain plain = sluice_window::check_plain(*target, kAction, op, count, *type, displacement);
  if (!plain.target) [[unlikely]] {
    return generally<kAction>(origin, count, type, static_cast<int>(target->rank), displacement,
                              window, op, result);
  }
  const OpKind kind{kAction, type->element_for(kAction), op};
  if (window->try_short(kind, plain, origin, result)) return 0;
  return contiguously<kAction>(origin, plain.bytes, kind.element, plain.target, plain.offset,
                               window, op, result);
}

int refuse_null_type(const char* call, sluice_window* window) {
  return serve(call, window, [] { fail(Cause::kType, "the datatype is null or not committed"); });
}

[[gnu::noinline]] int swap_generally(const void* origin, const void* expected, void* result,
                                     const sluice_type* type, int rank, int64_t displacement,
                                     sluice_window* window) {
  if (!type) return refuse_null_type("MPI_Compare_and_swap", window);
  Operands both;
  const size_t bytes = type->swappable ? type->layout.bytes() : 0;
  std::copy_n(static_cast<const std::byte*>(origin), bytes, both.data());
  std::copy_n(static_cast<const std::byte*>(expected), bytes, both.data() + bytes);
  return plainly<Action::kCompareSwap>(both.data(), 1, type, rank, displacement, window,
                                       Constant<Op::kNone>{}, result);
}

// With a constant width, the operands stay in registers.
template <class Word>
[[gnu::always_inline]] inline bool try_swap(const void* origin, const void* expected, void* result,
                                            const sluice_type& type, Target& target,
                                            int64_t displacement, sluice_window* window) {
  const Plain plain =
      sluice_window::check_plain(target, Action::kCompareSwap, Op::kNone, 1, type, displacement);
  const std::array both{load<Word>(origin), load<Word>(expected)};
  return plain.target &&
         window->try_short({Action::kCompareSwap, type.element},
                           {&target, plain.offset, sizeof(Word)}, both.data(), result);
}

// For an origin buffer that is also the result buffer.
[[gnu::noinline]] int fetch_in_place(void* buffer, const sluice_type* type, int rank,
                                     int64_t displacement, sluice_window* window, Op op) {
  Operands copy;
  const bool read = op != Op::kNone && type->one_element;
  const void* origin = read ? std::memcpy(copy.data(), buffer, footprint(type->element)) : buffer;
  return plainly<Action::kFetchAccumulate>(origin, 1, type, rank, displacement, window, op, buffer);
}

Side side_of(const sluice_side& side) { return {side.address, side.count, side.type}; }

}  // namespace

int sluice_put(const void* origin, int64_t count, const sluice_type* type, int rank,
               int64_t displacement, sluice_window* window) {
  return plainly<Action::kPut>(origin, count, type, rank, displacement, window);
}

int sluice_get(void* result, int64_t count, const sluice_type* type, int rank, int64_t displacement,
               sluice_window* window) {
  // The origin is never read, but analyzers cannot see that, and object to a null one.
  return plainly<Action::kGet>(result, count, type, rank, displacement, window,
                               Constant<Op::kNone>{}, result);
}

int sluice_add(const void* origin, int64_t count, const sluice_type* type, int rank,
               int64_t displacement, sluice_window* window) {
  return plainly<Action::kAccumulate>(origin, count, type, rank, displacement, window,
                                      Constant<Op::kSum>{});
}

int sluice_accumulate(const void* origin, int64_t count, const sluice_type* type, int rank,
                      int64_t displacement, sluice_window* window, sluice_op op) {
  return plainly<Action::kAccumulate>(origin, count, type, rank, displacement, window,
                                      static_cast<Op>(op));
}

int sluice_fetch_and_op(const void* origin, void* result, const sluice_type* type, int rank,
                        int64_t displacement, sluice_window* window, sluice_op op) {
  if (!type) return refuse_null_type("MPI_Fetch_and_op", window);
  if (origin == result) [[unlikely]] {
    return fetch_in_place(result, type, rank, displacement, window, static_cast<Op>(op));
  }
  return plainly<Action::kFetchAccumulate>(origin, 1, type, rank, displacement, window,
                                           static_cast<Op>(op), result);
}

int sluice_compare_and_swap(const void* origin, const void* expected, void* result,
                            const sluice_type* type, int rank, int64_t displacement,
                            sluice_window* window) {
  Target* target = type ? window->access().if_open(rank) : nullptr;
  const uint32_t bytes = target ? type->plain_bytes : 0;
  const bool done =
      bytes == sizeof(uint32_t)
          ? try_swap<uint32_t>(origin, expected, result, *type, *target, displacement, window)
          : bytes == sizeof(uint64_t) &&
                try_swap<uint64_t>(origin, expected, result, *type, *target, displacement, window);
  return done ? 0 : swap_generally(origin, expected, result, type, rank, displacement, window);
}

int sluice_communicate(sluice_window* window, const sluice_call* call, void** pending) {
  return serve(call->name, window, [=] {
    Channel* const unfinished =
        window->communicate({static_cast<Action>(call->action), static_cast<Op>(call->op),
                             side_of(call->origin), side_of(call->result), call->rank,
                             call->displacement, side_of(call->target), pending != nullptr});
    if (pending) *pending = unfinished;
  });
}

int sluice_notify(sluice_window* window, void* pending, void* request) {
  return serve(current_call, window, [=] {
    notify_when_done(*static_cast<Channel*>(pending), static_cast<Request*>(request));
  });
}
