/* MPI's windows as C sees them. A function that returns int gives zero or the runtime's error
 * code, and has printed the cause. `call` is the name of the MPI function being served. */
#pragma once

#include "opal/api/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sluice_window;
struct sluice_type;

/* In the order of their C++ twins. */
enum sluice_flavor { SLUICE_CREATE, SLUICE_ALLOCATE, SLUICE_SHARED, SLUICE_DYNAMIC };
enum sluice_action { SLUICE_PUT, SLUICE_GET, SLUICE_ACCUMULATE, SLUICE_GET_ACCUMULATE };
enum sluice_op {
  SLUICE_SUM,
  SLUICE_PROD,
  SLUICE_MAX,
  SLUICE_MIN,
  SLUICE_LAND,
  SLUICE_LOR,
  SLUICE_LXOR,
  SLUICE_BAND,
  SLUICE_BOR,
  SLUICE_BXOR,
  SLUICE_MAXLOC,
  SLUICE_MINLOC,
  SLUICE_REPLACE,
  SLUICE_NO_OP,
  SLUICE_USER_OP,
};

/* What a predefined type is. With its size, that settles its element and its ops. */
enum sluice_kind {
  SLUICE_SIGNED,
  SLUICE_UNSIGNED,
  SLUICE_FORTRAN_INTEGER,
  SLUICE_REAL,
  SLUICE_FORTRAN_REAL, /* of 16 bytes it is a quad, not a long double */
  SLUICE_COMPLEX,
  SLUICE_FORTRAN_COMPLEX,
  SLUICE_LOGICAL,
  SLUICE_BYTE,
  SLUICE_REAL_INT_PAIR,
  SLUICE_INTEGER_INT_PAIR,
  SLUICE_REAL_PAIR,
  SLUICE_OPAQUE,
};

/* One step of a type map: a strided run, or the start or end of a repetition. */
struct sluice_step {
  enum { SLUICE_RUN, SLUICE_LOOP, SLUICE_END_LOOP } what;
  int64_t offset;
  uint64_t block;
  uint64_t count;
  int64_t stride;
};

struct sluice_type_map {
  int64_t extent;
  size_t steps;
  const void* context;
  struct sluice_step (*step)(const void* context, size_t index);
};

/* `name` outlives the type. Null if there is no memory. */
struct sluice_type* sluice_predefined_type(const struct sluice_type_map* map, enum sluice_kind kind,
                                           const char* name);
/* `basic` is the one predefined type that it is made of, or null. */
int sluice_derived_type(struct sluice_window* window, const char* call,
                        const struct sluice_type_map* map, const struct sluice_type* basic,
                        struct sluice_type** type);
void sluice_free_type(struct sluice_type* type);

struct sluice_window_plan {
  enum sluice_flavor flavor;
  void* base;
  uint64_t bytes;
  uint64_t unit;
  const char* name; /* the buffer that will hold the window's name */
  void* info;
  /* Copies the value of a key, and returns whether there is one. */
  bool (*find_hint)(void* info, const char* key, char* value, size_t room);
};

/* False for a GPU's device or managed memory, and for any that is unmapped or protected. */
bool sluice_can_serve(const void* base, uint64_t bytes);
/* Whether a window is better left to the MPI, as its memory may yet be a GPU's. `asserted_kinds` is
 * the value of mpi_assert_memory_alloc_kinds, or empty. */
bool sluice_expects_gpu_memory(enum sluice_flavor flavor, const char* asserted_kinds);

size_t sluice_window_bytes(void);
/* Makes the window in `place`, which has that many bytes and the alignment of malloc. A caller that
 * is out of memory gives none, and takes part only to tell the other ranks. */
int sluice_make_window(const struct sluice_group* group, const struct sluice_window_plan* plan,
                       void* place, void** base);
/* Collective. After an error the window is still there, and the call may be made again. */
int sluice_close_window(struct sluice_window* window);
/* Tells no peer, so it follows the call above unless the job is ending. */
void sluice_end_window(struct sluice_window* window);

/* Null past the last. */
const char* sluice_hint_key(size_t index);
/* Sets the hint unless `typed` is null. Returns its value, which lasts until the next call. */
const char* sluice_hint(struct sluice_window* window, const char* key, const char* typed);

int sluice_attach(struct sluice_window* window, void* base, uint64_t bytes);
int sluice_detach(struct sluice_window* window, const void* base);
/* A null `rank` asks for the first segment that is not empty. A segment that this rank
 * does not map has no bytes. */
int sluice_shared_query(struct sluice_window* window, const int* rank, uint64_t* bytes,
                        uint64_t* unit, void** base);

/* One predefined type, and one count, on all sides. */
int sluice_put(const void* origin, int64_t count, const struct sluice_type* type, int rank,
               int64_t displacement, struct sluice_window* window);
int sluice_get(void* result, int64_t count, const struct sluice_type* type, int rank,
               int64_t displacement, struct sluice_window* window);
/* Sums are most of all accumulates, and without the op all arguments fit in registers. */
int sluice_add(const void* origin, int64_t count, const struct sluice_type* type, int rank,
               int64_t displacement, struct sluice_window* window);
int sluice_accumulate(const void* origin, int64_t count, const struct sluice_type* type, int rank,
                      int64_t displacement, struct sluice_window* window, enum sluice_op op);
/* These two check the type themselves. */
int sluice_fetch_and_op(const void* origin, void* result, const struct sluice_type* type, int rank,
                        int64_t displacement, struct sluice_window* window, enum sluice_op op);
int sluice_compare_and_swap(const void* origin, const void* expected, void* result,
                            const struct sluice_type* type, int rank, int64_t displacement,
                            struct sluice_window* window);

struct sluice_side {
  const void* address;
  int64_t count;
  const struct sluice_type* type;
};

struct sluice_call {
  const char* name;
  enum sluice_action action;
  enum sluice_op op;
  struct sluice_side origin, result, target;
  int rank;
  int64_t displacement;
};

/* `pending` is null for a call without a request. If it is set, sluice_notify follows. */
int sluice_communicate(struct sluice_window* window, const struct sluice_call* call,
                       void** pending);
int sluice_notify(struct sluice_window* window, void* pending, void* request);

int sluice_lock(struct sluice_window* window, int rank, bool exclusive, bool unchecked);
int sluice_unlock(struct sluice_window* window, int rank);
int sluice_lock_all(struct sluice_window* window, bool unchecked);
int sluice_unlock_all(struct sluice_window* window);
int sluice_flush(struct sluice_window* window, int rank);
int sluice_flush_all(struct sluice_window* window);
int sluice_flush_local(struct sluice_window* window, int rank);
int sluice_flush_local_all(struct sluice_window* window);
int sluice_sync(struct sluice_window* window);

/* `name` gives a member's process name, as in sluice_runtime. */
struct sluice_members {
  size_t size;
  void* context;
  uint64_t (*name)(void* context, size_t index);
  const int* ranks; /* in the window, if there is no `name` */
};

int sluice_fence(struct sluice_window* window, bool no_precede, bool no_succeed);
int sluice_start_access(struct sluice_window* window, const struct sluice_members* targets);
int sluice_complete(struct sluice_window* window);
int sluice_post(struct sluice_window* window, const struct sluice_members* origins);
int sluice_wait(struct sluice_window* window);
int sluice_test(struct sluice_window* window, int* done);

#ifdef __cplusplus
}
#endif
