/* The collectives of teams, as MPI's on the team's communicator. */
#include "oshmem/mca/spml/sluice/spml_sluice.h"

#if OMPI_MAJOR_VERSION >= 5

#include <limits.h>
#include <string.h>

#include "oshmem/op/op.h"

static MPI_Datatype type_of(int code) {
  switch (code) {
    case SHMEM_CHAR: return CHAR_MIN < 0 ? MPI_INT8_T : MPI_UINT8_T;
    case SHMEM_SCHAR:
    case SHMEM_INT8_T: return MPI_INT8_T;
    case SHMEM_SHORT:
    case SHMEM_INT16_T: return MPI_INT16_T;
    case SHMEM_INT:
    case SHMEM_INT32_T: return MPI_INT32_T;
    case SHMEM_LONG:
    case SHMEM_LLONG:
    case SHMEM_PTRDIFF_T:
    case SHMEM_INT64_T: return MPI_INT64_T;
    case SHMEM_USHORT:
    case SHMEM_UINT16_T: return MPI_UINT16_T;
    case SHMEM_UINT:
    case SHMEM_UINT32_T: return MPI_UINT32_T;
    case SHMEM_ULONG:
    case SHMEM_ULLONG:
    case SHMEM_SIZE_T:
    case SHMEM_UINT64_T: return MPI_UINT64_T;
    case SHMEM_FLOAT: return MPI_FLOAT;
    case SHMEM_DOUBLE: return MPI_DOUBLE;
    case SHMEM_LDOUBLE: return MPI_LONG_DOUBLE;
    case SHMEM_COMPLEXF: return MPI_C_FLOAT_COMPLEX;
    case SHMEM_COMPLEXD: return MPI_C_DOUBLE_COMPLEX;
    default: return MPI_UINT8_T;
  }
}

static size_t width_of(int code) {
  int bytes = 0;
  PMPI_Type_size(type_of(code), &bytes);
  return (size_t)bytes;
}

static int refuse_count(const char* call) {
  return spml_sluice_refuse(call, "a collective takes at most 2^31 - 1 elements");
}

static int check(const char* call, shmem_team_t team, size_t count) {
  if (!team) return spml_sluice_refuse(call, "the team is SHMEM_TEAM_INVALID");
  return count > INT_MAX ? refuse_count(call) : OSHMEM_SUCCESS;
}

/* With a quiet, like Open MPI's shmem_sync_all. */
static int sync_team(shmem_team_t team) {
  sluice_shmem_quiet();
  const int error = check("shmem_team_sync", team, 0);
  return error ? error : PMPI_Barrier(spml_sluice_comm(team));
}

static int broadcast(shmem_team_t team, void* into, const void* from, size_t count, int root,
                     int type) {
  const int error = check("shmem_broadcast", team, count);
  if (error || count == 0) return error;
  if (root < 0 || root >= team_of(team)->size)
    return spml_sluice_refuse("shmem_broadcast", "the root is not in the team");
  if (root == team_of(team)->own) memmove(into, from, count * width_of(type));
  return PMPI_Bcast(into, (int)count, type_of(type), root, spml_sluice_comm(team));
}

static int collect_evenly(shmem_team_t team, void* into, const void* from, size_t count, int type) {
  const int error = check("shmem_fcollect", team, count);
  if (error || count == 0) return error;
  return PMPI_Allgather(from, (int)count, type_of(type), into, (int)count, type_of(type),
                        spml_sluice_comm(team));
}

/* The counts differ, so all PEs learn them before any refuses. */
static int collect(shmem_team_t team, void* into, const void* from, size_t count, int type) {
  int error = check("shmem_collect", team, 0);
  if (error) return error;
  const int pes = team_of(team)->size;
  int* counts = calloc(pes, 2 * sizeof *counts);
  if (!counts) {
    oshmem_shmem_abort(spml_sluice_refuse("shmem_collect", "out of memory"));
    abort();
  }
  int* starts = counts + pes;
  const int own = count > INT_MAX ? -1 : (int)count;
  error = PMPI_Allgather(&own, 1, MPI_INT, counts, 1, MPI_INT, spml_sluice_comm(team));
  int total = 0;
  for (int pe = 0; pe < pes && !error; pe++) {
    starts[pe] = total;
    if (counts[pe] < 0 || __builtin_add_overflow(total, counts[pe], &total))
      error = refuse_count("shmem_collect");
  }
  if (!error && total > 0)
    error = PMPI_Allgatherv(from, own, type_of(type), into, counts, starts, type_of(type),
                            spml_sluice_comm(team));
  free(counts);
  return error;
}

static int all_to_all(shmem_team_t team, void* into, const void* from, size_t count, int type) {
  const int error = check("shmem_alltoall", team, count);
  if (error || count == 0) return error;
  return PMPI_Alltoall(from, (int)count, type_of(type), into, (int)count, type_of(type),
                       spml_sluice_comm(team));
}

static MPI_Datatype spaced(int type, ptrdiff_t stride) {
  MPI_Datatype made;
  PMPI_Type_create_resized(type_of(type), 0, stride * (ptrdiff_t)width_of(type), &made);
  PMPI_Type_commit(&made);
  return made;
}

static int all_to_all_strided(shmem_team_t team, void* into, const void* from,
                              ptrdiff_t into_stride, ptrdiff_t from_stride, size_t count,
                              int type) {
  int error = check("shmem_alltoalls", team, count);
  if (error || count == 0) return error;
  if (into_stride < 1 || from_stride < 1)
    return spml_sluice_refuse("shmem_alltoalls", "a stride is below 1");
  MPI_Datatype sent = spaced(type, from_stride);
  MPI_Datatype received = spaced(type, into_stride);
  error = PMPI_Alltoall(from, (int)count, sent, into, (int)count, received, spml_sluice_comm(team));
  PMPI_Type_free(&sent);
  PMPI_Type_free(&received);
  return error;
}

/* Open MPI's vectorized MPI_SUM saturates integers of 8 and 16 bits, where these must wrap. */
static void add_narrow(void* from, void* into, int* count, MPI_Datatype* type) {
  const bool bytes = *type == MPI_INT8_T || *type == MPI_UINT8_T;
  for (int i = 0; bytes && i < *count; i++) ((uint8_t*)into)[i] += ((uint8_t*)from)[i];
  for (int i = 0; !bytes && i < *count; i++) ((uint16_t*)into)[i] += ((uint16_t*)from)[i];
}

static int reduce(shmem_team_t team, void* into, const void* from, size_t count, int op, int type) {
  const MPI_Op ops[] = {
      [OSHMEM_OP_AND] = MPI_BAND, [OSHMEM_OP_OR] = MPI_BOR,  [OSHMEM_OP_XOR] = MPI_BXOR,
      [OSHMEM_OP_MAX] = MPI_MAX,  [OSHMEM_OP_MIN] = MPI_MIN, [OSHMEM_OP_SUM] = MPI_SUM,
      [OSHMEM_OP_PROD] = MPI_PROD};
  int error = check("shmem_reduce", team, count);
  if (error || count == 0) return error;
  MPI_Op chosen = ops[op];
  if (chosen == MPI_SUM && width_of(type) <= 2) PMPI_Op_create(add_narrow, true, &chosen);
  error = PMPI_Allreduce(from == into ? MPI_IN_PLACE : from, into, (int)count, type_of(type),
                         chosen, spml_sluice_comm(team));
  if (chosen != ops[op]) PMPI_Op_free(&chosen);
  return error;
}

#endif

/* Before Open MPI 5 there are no teams. */
void spml_sluice_offer_collectives(mca_spml_base_module_t* module) {
#if OMPI_MAJOR_VERSION >= 5
  module->spml_team_sync = sync_team;
  module->spml_team_broadcast = broadcast;
  module->spml_team_fcollect = collect_evenly;
  module->spml_team_collect = collect;
  module->spml_team_alltoall = all_to_all;
  module->spml_team_alltoalls = all_to_all_strided;
  module->spml_team_reduce = reduce;
#else
  (void)module;
#endif
}
