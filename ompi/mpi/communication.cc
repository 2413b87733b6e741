// Puts, gets and atomics. `Count` is int, or MPI_Count for the large-count calls.
#include <algorithm>

#include "ompi/mpi/datatypes.h"
#include "ompi/mpi/requests.h"
#include "ompi/mpi/window.h"

namespace sluice::mpi {
namespace {

struct Side {
  const void* address = nullptr;
  int64_t count = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
};

struct Call {
  const char* name;
  sluice_action action;
  MPI_Op op;
  Side origin;
  Side result;
  int rank;
  MPI_Aint displacement;
  Side target;
};

sluice_op op_of(MPI_Op op) {
  static const std::array<MPI_Op, SLUICE_USER_OP> handles{
      MPI_SUM,  MPI_PROD, MPI_MAX,  MPI_MIN,    MPI_LAND,   MPI_LOR,     MPI_LXOR,
      MPI_BAND, MPI_BOR,  MPI_BXOR, MPI_MAXLOC, MPI_MINLOC, MPI_REPLACE, MPI_NO_OP};
  if (op == MPI_SUM) return SLUICE_SUM;
  return static_cast<sluice_op>(std::ranges::find(handles, op) - handles.begin());
}

int convert(const Window& window, const char* call, Side side, sluice_side& into) {
  into = {side.address, side.count, nullptr};
  return side.count > 0 ? find_type(window, call, side.type, into.type) : MPI_SUCCESS;
}

int communicate(const Window& window, Call call, MPI_Request* request) noexcept {
  if (request) *request = MPI_REQUEST_NULL;
  if (call.action == SLUICE_ACCUMULATE && call.op == MPI_NO_OP) {
    return window.refuse(call.name, MPI_ERR_OP, "MPI_NO_OP is only for calls that fetch");
  }
  // With MPI_NO_OP the origin's arguments may be anything.
  if (call.action == SLUICE_GET_ACCUMULATE && call.op == MPI_NO_OP) call.origin.count = 0;
  void* pending = nullptr;
  int code = MPI_SUCCESS;
  if (call.rank != MPI_PROC_NULL) {
    sluice_call plain{call.name, call.action, op_of(call.op), {},
                      {},        {},          call.rank,      call.displacement};
    code = convert(window, call.name, call.origin, plain.origin);
    if (!code) code = convert(window, call.name, call.result, plain.result);
    if (!code) code = convert(window, call.name, call.target, plain.target);
    if (code) return code;
    code = sluice_communicate(window.engine(), &plain, request ? &pending : nullptr);
  }
  if (!code && request) code = make_request(window, pending, request);
  return window.raise(code);
}

// The general forms, which also take the MPI's own windows. `Request` is empty or an MPI_Request*.
// They stay out of line, so that the plain ones need a small stack frame.
MPI_Request* request_in(MPI_Request* request = nullptr) { return request; }

template <auto kPmpi, class Count, class... Request>
[[gnu::noinline]] int any_put(const void* origin, Count count, MPI_Datatype type, int rank,
                              MPI_Aint displacement, Count target_count, MPI_Datatype target_type,
                              MPI_Win win, Request... request) {
  const Window* window = windows.find(win);
  if (!window)
    return pass_on<kPmpi>(origin, count, type, rank, displacement, target_count, target_type, win,
                          request...);
  return communicate(*window,
                     {sizeof...(request) ? "MPI_Rput" : "MPI_Put",
                      SLUICE_PUT,
                      MPI_NO_OP,
                      {origin, count, type},
                      {},
                      rank,
                      displacement,
                      {nullptr, target_count, target_type}},
                     request_in(request...));
}

template <auto kPmpi, class Count, class... Request>
[[gnu::noinline]] int any_get(void* result, Count count, MPI_Datatype type, int rank,
                              MPI_Aint displacement, Count target_count, MPI_Datatype target_type,
                              MPI_Win win, Request... request) {
  const Window* window = windows.find(win);
  if (!window)
    return pass_on<kPmpi>(result, count, type, rank, displacement, target_count, target_type, win,
                          request...);
  return communicate(*window,
                     {sizeof...(request) ? "MPI_Rget" : "MPI_Get",
                      SLUICE_GET,
                      MPI_NO_OP,
                      {},
                      {result, count, type},
                      rank,
                      displacement,
                      {nullptr, target_count, target_type}},
                     request_in(request...));
}

template <auto kPmpi, class Count, class... Request>
[[gnu::noinline]] int any_accumulate(const void* origin, Count count, MPI_Datatype type, int rank,
                                     MPI_Aint displacement, Count target_count,
                                     MPI_Datatype target_type, MPI_Op op, MPI_Win win,
                                     Request... request) {
  const Window* window = windows.find(win);
  if (!window)
    return pass_on<kPmpi>(origin, count, type, rank, displacement, target_count, target_type, op,
                          win, request...);
  return communicate(*window,
                     {sizeof...(request) ? "MPI_Raccumulate" : "MPI_Accumulate",
                      SLUICE_ACCUMULATE,
                      op,
                      {origin, count, type},
                      {},
                      rank,
                      displacement,
                      {nullptr, target_count, target_type}},
                     request_in(request...));
}

template <auto kPmpi, class Count, class... Request>
int any_get_accumulate(const void* origin, Count count, MPI_Datatype type, void* result,
                       Count result_count, MPI_Datatype result_type, int rank,
                       MPI_Aint displacement, Count target_count, MPI_Datatype target_type,
                       MPI_Op op, MPI_Win win, Request... request) {
  const Window* window = windows.find(win);
  if (!window)
    return pass_on<kPmpi>(origin, count, type, result, result_count, result_type, rank,
                          displacement, target_count, target_type, op, win, request...);
  return communicate(*window,
                     {sizeof...(request) ? "MPI_Rget_accumulate" : "MPI_Get_accumulate",
                      SLUICE_GET_ACCUMULATE,
                      op,
                      {origin, count, type},
                      {result, result_count, result_type},
                      rank,
                      displacement,
                      {nullptr, target_count, target_type}},
                     request_in(request...));
}

// A call on a window of Sluice's, whose sides have one predefined type and one count.
struct Plain {
  [[gnu::always_inline]] Plain(bool alike, MPI_Datatype type, int rank, MPI_Win win)
      : type(alike && rank != MPI_PROC_NULL ? predefined_types.find(type) : nullptr),
        window(this->type ? windows.find(win) : nullptr) {}

  const sluice_type* type;
  const Window* window;  // null for any other call
};

template <auto kPmpi, class Count>
int put(const void* origin, Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
        Count target_count, MPI_Datatype target_type, MPI_Win win) {
  const auto [plain, window] = Plain(type == target_type && count == target_count, type, rank, win);
  if (!window)
    return any_put<kPmpi>(origin, count, type, rank, displacement, target_count, target_type, win);
  return window->raise(sluice_put(origin, count, plain, rank, displacement, window->engine()));
}

template <auto kPmpi, class Count>
int get(void* result, Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
        Count target_count, MPI_Datatype target_type, MPI_Win win) {
  const auto [plain, window] = Plain(type == target_type && count == target_count, type, rank, win);
  if (!window)
    return any_get<kPmpi>(result, count, type, rank, displacement, target_count, target_type, win);
  return window->raise(sluice_get(result, count, plain, rank, displacement, window->engine()));
}

template <auto kPmpi, class Count>
int accumulate(const void* origin, Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
               Count target_count, MPI_Datatype target_type, MPI_Op op, MPI_Win win) {
  const auto [plain, window] =
      Plain(type == target_type && count == target_count && op != MPI_NO_OP, type, rank, win);
  if (!window)
    return any_accumulate<kPmpi>(origin, count, type, rank, displacement, target_count, target_type,
                                 op, win);
  return window->raise(op == MPI_SUM
                           ? sluice_add(origin, count, plain, rank, displacement, window->engine())
                           : sluice_accumulate(origin, count, plain, rank, displacement,
                                               window->engine(), op_of(op)));
}

int fetch_and_op(const void* origin, void* result, MPI_Datatype type, int rank,
                 MPI_Aint displacement, MPI_Op op, MPI_Win win) {
  const Window* window = windows.find(win);
  if (!window)
    return pass_on<&sluice_calls::Fetch_and_op>(origin, result, type, rank, displacement, op, win);
  if (rank == MPI_PROC_NULL) return MPI_SUCCESS;
  const sluice_type* found = nullptr;
  if (const int code = find_type(*window, "MPI_Fetch_and_op", type, found)) return code;
  return window->raise(
      sluice_fetch_and_op(origin, result, found, rank, displacement, window->engine(), op_of(op)));
}

int compare_and_swap(const void* origin, const void* expected, void* result, MPI_Datatype type,
                     int rank, MPI_Aint displacement, MPI_Win win) {
  const Window* window = windows.find(win);
  if (!window)
    return pass_on<&sluice_calls::Compare_and_swap>(origin, expected, result, type, rank,
                                                    displacement, win);
  if (rank == MPI_PROC_NULL) return MPI_SUCCESS;
  const sluice_type* found = nullptr;
  if (const int code = find_type(*window, "MPI_Compare_and_swap", type, found)) return code;
  return window->raise(sluice_compare_and_swap(origin, expected, result, found, rank, displacement,
                                               window->engine()));
}

}  // namespace

void serve_communication(sluice_calls& calls) {
  calls.Put = put<&sluice_calls::Put>;
  calls.Get = get<&sluice_calls::Get>;
  calls.Accumulate = accumulate<&sluice_calls::Accumulate>;
  calls.Get_accumulate = any_get_accumulate<&sluice_calls::Get_accumulate>;
  calls.Rput = any_put<&sluice_calls::Rput>;
  calls.Rget = any_get<&sluice_calls::Rget>;
  calls.Raccumulate = any_accumulate<&sluice_calls::Raccumulate>;
  calls.Rget_accumulate = any_get_accumulate<&sluice_calls::Rget_accumulate>;
  calls.Fetch_and_op = fetch_and_op;
  calls.Compare_and_swap = compare_and_swap;
#if SLUICE_MPI_RELEASE >= 40
  calls.Put_c = put<&sluice_calls::Put_c>;
  calls.Get_c = get<&sluice_calls::Get_c>;
  calls.Accumulate_c = accumulate<&sluice_calls::Accumulate_c>;
  calls.Get_accumulate_c = any_get_accumulate<&sluice_calls::Get_accumulate_c>;
  calls.Rput_c = any_put<&sluice_calls::Rput_c>;
  calls.Rget_c = any_get<&sluice_calls::Rget_c>;
  calls.Raccumulate_c = any_accumulate<&sluice_calls::Raccumulate_c>;
  calls.Rget_accumulate_c = any_get_accumulate<&sluice_calls::Rget_accumulate_c>;
#endif
}

}  // namespace sluice::mpi
