/* Puts, gets and atomics. */
#include "ompi/mca/osc/sluice/osc_sluice.h"

#include "ompi/request/request.h"

struct side {
  const void* address;
  osc_count count;
  MPI_Datatype type;
};

struct call {
  const char* name;
  enum sluice_action action;
  MPI_Op op;
  struct side origin, result;
  int rank;
  ptrdiff_t displacement;
  struct side target;
};

/* Comparing handles spares op.h, which needs a header that distributions do not install. */
static inline enum sluice_op op_of(MPI_Op op) {
  static const MPI_Op handles[] = {MPI_SUM,    MPI_PROD,   MPI_MAX,     MPI_MIN,  MPI_LAND,
                                   MPI_LOR,    MPI_LXOR,   MPI_BAND,    MPI_BOR,  MPI_BXOR,
                                   MPI_MAXLOC, MPI_MINLOC, MPI_REPLACE, MPI_NO_OP};
  if (OPAL_LIKELY(op == MPI_SUM)) return SLUICE_SUM;
  enum sluice_op found = SLUICE_NO_OP;
  while (found > SLUICE_SUM && handles[found] != op) found--;
  return found > SLUICE_SUM ? found : SLUICE_USER_OP;
}

/* The type of a call whose sides have one named type and one count, else null. */
static inline const struct sluice_type* plain_type(osc_count count, MPI_Datatype type,
                                                   osc_count target_count,
                                                   MPI_Datatype target_type) {
  if (OPAL_UNLIKELY(type != target_type) || OPAL_UNLIKELY(count != target_count)) return NULL;
  return named_type(type);
}

static int convert(ompi_win_t* win, const char* call, struct side side, struct sluice_side* into) {
  *into = (struct sluice_side){side.address, side.count, NULL};
  return side.count > 0 ? osc_sluice_find_type(win, call, side.type, &into->type) : MPI_SUCCESS;
}

static int communicate(ompi_win_t* win, struct call call, MPI_Request* request) {
  struct sluice_call plain = {.name = call.name,
                              .action = call.action,
                              .op = op_of(call.op),
                              .rank = call.rank,
                              .displacement = call.displacement};
  /* With MPI_NO_OP the origin's arguments may be anything. */
  if (call.action == SLUICE_GET_ACCUMULATE && call.op == MPI_NO_OP) call.origin.count = 0;
  if (request) *request = &ompi_request_empty;
  void* pending = NULL;
  int error = convert(win, call.name, call.origin, &plain.origin);
  if (!error) error = convert(win, call.name, call.result, &plain.result);
  if (!error) error = convert(win, call.name, call.target, &plain.target);
  if (!error) error = sluice_communicate(window_of(win), &plain, request ? &pending : NULL);
  return pending ? osc_sluice_await(win, call.rank, pending, request) : error;
}

#define TARGET_PARAMETERS int rank, ptrdiff_t disp, osc_count target_count, MPI_Datatype target_type
#define TARGET_ARGUMENTS rank, disp, target_count, target_type
#define TARGET .rank = rank, .displacement = disp, .target = {NULL, target_count, target_type}

/* The general forms stay out of line, so that the plain ones need no stack frame. */
__attribute__((noinline)) static int rput(const void* origin, osc_count count, MPI_Datatype type,
                                          TARGET_PARAMETERS, ompi_win_t* win,
                                          MPI_Request* request) {
  const struct call call = {request ? "MPI_Rput" : "MPI_Put", SLUICE_PUT, MPI_NO_OP,
                            .origin = {origin, count, type}, TARGET};
  return communicate(win, call, request);
}

static int put(const void* origin, osc_count count, MPI_Datatype type, TARGET_PARAMETERS,
               ompi_win_t* win) {
  const struct sluice_type* plain = plain_type(count, type, target_count, target_type);
  if (OPAL_LIKELY(plain)) return sluice_put(origin, count, plain, rank, disp, window_of(win));
  return rput(origin, count, type, TARGET_ARGUMENTS, win, NULL);
}

__attribute__((noinline)) static int rget(void* result, osc_count count, MPI_Datatype type,
                                          TARGET_PARAMETERS, ompi_win_t* win,
                                          MPI_Request* request) {
  const struct call call = {request ? "MPI_Rget" : "MPI_Get", SLUICE_GET, MPI_NO_OP,
                            .result = {result, count, type}, TARGET};
  return communicate(win, call, request);
}

static int get(void* result, osc_count count, MPI_Datatype type, TARGET_PARAMETERS,
               ompi_win_t* win) {
  const struct sluice_type* plain = plain_type(count, type, target_count, target_type);
  if (OPAL_LIKELY(plain)) return sluice_get(result, count, plain, rank, disp, window_of(win));
  return rget(result, count, type, TARGET_ARGUMENTS, win, NULL);
}

__attribute__((noinline)) static int raccumulate(const void* origin, osc_count count,
                                                 MPI_Datatype type, TARGET_PARAMETERS, MPI_Op op,
                                                 ompi_win_t* win, MPI_Request* request) {
  const struct call call = {request ? "MPI_Raccumulate" : "MPI_Accumulate", SLUICE_ACCUMULATE, op,
                            .origin = {origin, count, type}, TARGET};
  return communicate(win, call, request);
}

__attribute__((noinline)) static int accumulate_any(const void* origin, osc_count count,
                                                    MPI_Datatype type, TARGET_PARAMETERS, MPI_Op op,
                                                    ompi_win_t* win) {
  return raccumulate(origin, count, type, TARGET_ARGUMENTS, op, win, NULL);
}

__attribute__((noinline)) static int accumulate_plain(const void* origin, osc_count count,
                                                      const struct sluice_type* plain, int rank,
                                                      ptrdiff_t disp, ompi_win_t* win, MPI_Op op) {
  return sluice_accumulate(origin, count, plain, rank, disp, window_of(win), op_of(op));
}

/* Not plain_type(): once the sides are known to be alike, two registers are free. */
static int accumulate(const void* origin, osc_count count, MPI_Datatype type, TARGET_PARAMETERS,
                      MPI_Op op, ompi_win_t* win) {
  if (OPAL_UNLIKELY(type != target_type) || OPAL_UNLIKELY(count != target_count))
    return accumulate_any(origin, count, type, TARGET_ARGUMENTS, op, win);
  const struct sluice_type* plain = named_type(type);
  if (OPAL_UNLIKELY(!plain))
    return accumulate_any(origin, count, type, rank, disp, count, type, op, win);
  if (OPAL_UNLIKELY(op != MPI_SUM))
    return accumulate_plain(origin, count, plain, rank, disp, win, op);
  return sluice_add(origin, count, plain, rank, disp, window_of(win));
}

static int rget_accumulate(const void* origin, osc_count count, MPI_Datatype type, void* result,
                           osc_count result_count, MPI_Datatype result_type, TARGET_PARAMETERS,
                           MPI_Op op, ompi_win_t* win, MPI_Request* request) {
  const struct call call = {request ? "MPI_Rget_accumulate" : "MPI_Get_accumulate",
                            SLUICE_GET_ACCUMULATE,
                            op,
                            {origin, count, type},
                            {result, result_count, result_type},
                            TARGET};
  return communicate(win, call, request);
}

static int get_accumulate(const void* origin, osc_count count, MPI_Datatype type, void* result,
                          osc_count result_count, MPI_Datatype result_type, TARGET_PARAMETERS,
                          MPI_Op op, ompi_win_t* win) {
  return rget_accumulate(origin, count, type, result, result_count, result_type, TARGET_ARGUMENTS,
                         op, win, NULL);
}

/* Null for a type that cannot be converted, which the callee then refuses. */
static const struct sluice_type* any_type(ompi_win_t* win, const char* call, MPI_Datatype type) {
  const struct sluice_type* found = NULL;
  osc_sluice_find_type(win, call, type, &found);
  return found;
}

__attribute__((noinline)) static int fetch_and_op_any(const void* origin, void* result,
                                                      MPI_Datatype type, int rank, ptrdiff_t disp,
                                                      MPI_Op op, ompi_win_t* win) {
  return sluice_fetch_and_op(origin, result, any_type(win, "MPI_Fetch_and_op", type), rank, disp,
                             window_of(win), op_of(op));
}

static int fetch_and_op(const void* origin, void* result, MPI_Datatype type, int rank,
                        ptrdiff_t disp, MPI_Op op, ompi_win_t* win) {
  const struct sluice_type* named = named_type(type);
  if (OPAL_UNLIKELY(!named)) return fetch_and_op_any(origin, result, type, rank, disp, op, win);
  return sluice_fetch_and_op(origin, result, named, rank, disp, window_of(win), op_of(op));
}

__attribute__((noinline)) static int compare_and_swap_any(const void* origin, const void* expected,
                                                          void* result, MPI_Datatype type, int rank,
                                                          ptrdiff_t disp, ompi_win_t* win) {
  return sluice_compare_and_swap(origin, expected, result,
                                 any_type(win, "MPI_Compare_and_swap", type), rank, disp,
                                 window_of(win));
}

static int compare_and_swap(const void* origin, const void* expected, void* result,
                            MPI_Datatype type, int rank, ptrdiff_t disp, ompi_win_t* win) {
  const struct sluice_type* named = named_type(type);
  if (OPAL_UNLIKELY(!named))
    return compare_and_swap_any(origin, expected, result, type, rank, disp, win);
  return sluice_compare_and_swap(origin, expected, result, named, rank, disp, window_of(win));
}

void osc_sluice_add_communication(ompi_osc_base_module_t* module) {
  module->osc_put = put;
  module->osc_get = get;
  module->osc_accumulate = accumulate;
  module->osc_get_accumulate = get_accumulate;
  module->osc_fetch_and_op = fetch_and_op;
  module->osc_compare_and_swap = compare_and_swap;
  module->osc_rput = rput;
  module->osc_rget = rget;
  module->osc_raccumulate = raccumulate;
  module->osc_rget_accumulate = rget_accumulate;
}
