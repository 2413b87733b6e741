/* What GPU buffers cost, and what happens to bad ones. These need a stand-in. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "gpu.h"

static char* map(size_t bytes) {
  return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static struct window open_locked(MPI_Aint bytes) {
  struct window window = open_window(bytes);
  MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
  MPI_Win_lock_all(0, window.win);
  return window;
}

static void close_locked(struct window* window) {
  expect(MPI_Win_unlock_all(window->win), MPI_SUCCESS, "MPI_Win_unlock_all");
  close_window(window);
}

static int put(const struct window* window, const void* from, int bytes) {
  return MPI_Put(from, bytes, MPI_BYTE, right, window->starts[right], bytes, MPI_BYTE, window->win);
}

static int get(const struct window* window, void* into, int bytes) {
  return MPI_Get(into, bytes, MPI_BYTE, right, window->starts[right], bytes, MPI_BYTE, window->win);
}

static void few_questions(void) {
  enum { WORDS = 8192 };
  int64_t* words = zeroed(WORDS, sizeof *words);
  struct window window = open_locked(8);
  const long queries = STAND_IN(queries)();
  for (int i = 0; i < WORDS; i++) {
    MPI_Accumulate(&words[i], 1, MPI_INT64_T, right, window.starts[right], 1, MPI_INT64_T, MPI_SUM,
                   window.win);
  }
  expect_at_least(STAND_IN(queries)() - queries, 1, "queries");
  expect_at_most(STAND_IN(queries)() - queries, WORDS / 512.0 + 1, "queries, at one for each page");
  close_locked(&window);
  free(words);
}

static void one_copy_for_a_stride(void) {
  struct window window = open_locked(8000);
  char* memory = gpu_allocate(DEVICE, 16000);
  MPI_Datatype strided;
  MPI_Type_vector(1000, 1, 2, MPI_INT64_T, &strided);
  MPI_Type_commit(&strided);
  const long copies = STAND_IN(copies)();
  MPI_Get(memory, 1, strided, right, window.starts[right], 1000, MPI_INT64_T, window.win);
  MPI_Type_free(&strided);
  close_locked(&window);
  expect(STAND_IN(copies)() - copies, 1, "copies");
  gpu_free(DEVICE, memory);
}

/* A host buffer is completed by a flush or by its request, and its address then becomes the GPU's.
 */
static void address_changes_hands(void) {
  struct window window = open_locked(8);
  for (int by_request = 0; by_request < 2; by_request++) {
    int64_t* word = (int64_t*)map(8);
    if (by_request) {
      MPI_Request request;
      MPI_Rget(word, 8, MPI_BYTE, right, window.starts[right], 8, MPI_BYTE, window.win, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
      get(&window, word, 8);
      MPI_Win_flush_local(right, window.win);
    }
    STAND_IN(allocate)(DEVICE, word, 8);
    gpu_set_word(word, 5 + by_request);
    put(&window, word, 8);
    MPI_Win_flush(right, window.win);
    expect(get_word(&window, right, 0), 5 + by_request, "the word from the GPU");
    gpu_free(DEVICE, word);
  }
  close_locked(&window);
}

static void bounded_memory(void) {
  enum { BYTES = 64 << 20, PIECE = 4096 };
  struct window window = open_locked(BYTES);
  char* memory = gpu_allocate(DEVICE, BYTES);
  char* host = map(BYTES);
  memset(host, 1, BYTES);
  put(&window, host, BYTES); /* so that the window and the engine's buffers are resident */
  MPI_Win_flush(right, window.win);
  MPI_Barrier(MPI_COMM_WORLD);
  const unsigned long long peak = status_field("/proc/self/status", "VmHWM", 10);
  get(&window, memory, BYTES);
  MPI_Win_flush(right, window.win);
  put(&window, memory, BYTES);
  MPI_Win_flush(right, window.win);
  for (long at = 0; at < BYTES; at += PIECE) get(&window, memory + at, PIECE);
  MPI_Win_flush(right, window.win);
  expect_at_most(status_field("/proc/self/status", "VmHWM", 10) - peak, 32 << 10, "more KiB");
  expect(gpu_word((int64_t*)(memory + BYTES) - 1), *(int64_t*)host, "the last word");
  munmap(host, BYTES);
  gpu_free(DEVICE, memory);
  close_locked(&window);
}

/* Three pages, of which the middle one is the GPU's. */
static void partly_on_the_gpu(void) {
  const int page = getpagesize();
  struct window window = open_locked(3L * page);
  char* memory = map(3L * page);
  memset(memory, 1, 3L * page);
  char* middle = STAND_IN(allocate)(DEVICE, memory + page, page);
  expect_class(put(&window, middle - 8, 16), MPI_ERR_BUFFER, "a put that ends on the GPU");
  expect_class(get(&window, middle, page + 8), MPI_ERR_BUFFER, "a get that starts on the GPU");
  int64_t result;
  expect_class(MPI_Compare_and_swap(memory, middle - 4, &result, MPI_INT64_T, right,
                                    window.starts[right], window.win),
               MPI_ERR_BUFFER, "a word across the border");
  MPI_Datatype scattered;
  MPI_Type_indexed(3, (int[]){8, 4, 12}, (int[]){0, page, 2 * page}, MPI_BYTE, &scattered);
  MPI_Type_commit(&scattered);
  expect_class(MPI_Put(memory, 1, scattered, right, window.starts[right], 24, MPI_BYTE, window.win),
               MPI_ERR_BUFFER, "a datatype with one block on the GPU");
  MPI_Type_free(&scattered);
  MPI_Win_flush(right, window.win);
  expect(get_word(&window, right, 0), 0, "the target");
  gpu_free(DEVICE, middle);
  munmap(memory, 3L * page);
  close_locked(&window);
}

/* A get's copy fails in the call itself if the target is mapped, and else where it completes. */
static void failed_copies(void) {
  enum { BYTES = 1 << 20 };
  struct window window = open_locked(BYTES);
  char* memory = gpu_allocate(DEVICE, BYTES);
  /* An MPI raises the errors of the preload's requests on one of these. */
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  STAND_IN(fail_after)(1);
  expect_class(put(&window, memory, BYTES), MPI_ERR_OTHER, "a put whose second copy fails");
  expect_class(put(&window, memory, 8), MPI_ERR_OTHER, "a put whose copy fails");
  MPI_Request request;
  int code =
      MPI_Rget(memory, 8, MPI_BYTE, right, window.starts[right], 8, MPI_BYTE, window.win, &request);
  if (code == MPI_SUCCESS) code = MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect_class(code, MPI_ERR_OTHER, "a request whose copy fails");
  code = get(&window, memory, 8);
  const int unlocked = MPI_Win_unlock_all(window.win);
  expect_class(code ? code : unlocked, MPI_ERR_OTHER, "a get whose copy fails");
  STAND_IN(fail_after)(-1);
  expect(MPI_Win_lock_all(0, window.win), MPI_SUCCESS, "the next epoch");
  expect(get(&window, memory, BYTES), MPI_SUCCESS, "the next get");
  close_locked(&window);
  gpu_free(DEVICE, memory);
}

/* Only the last rank's memory is the GPU's. This goes around the check that Sluice serves. */
static int create_on(enum memory kind, void** memory, MPI_Win* win) {
  *memory = gpu_allocate(rank == ranks - 1 ? kind : PINNED, 8);
  return PMPI_Win_create(*memory, 8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, win);
}

static void windows_go_to_the_mpi(void) {
  for (enum memory kind = DEVICE; kind <= MANAGED; kind++) {
    void* memory;
    MPI_Win win;
    create_on(kind, &memory, &win);
    expect(strlen(hint(win, "sluice_version")), 0, "Sluice serves memory of kind %d", kind);
    MPI_Win_free(&win);
    gpu_free(rank == ranks - 1 ? kind : PINNED, memory);
  }
}

static void attachment_is_refused(void) {
  MPI_Win win;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  void* memory = gpu_allocate(DEVICE, 8);
  expect_class(MPI_Win_attach(win, memory, 8), MPI_ERR_RMA_ATTACH, "MPI_Win_attach");
  gpu_free(DEVICE, memory);
  MPI_Win_free(&win);
}

/* In place of the MPI's own, which knows no GPU. */
static bool takes_gpu_memory;
int MPIX_Query_cuda_support(void);
int MPIX_Query_cuda_support(void) { return takes_gpu_memory; }

static void dynamic_windows_go_to_a_gpu_aware_mpi(void) {
  gpu_free(DEVICE, gpu_allocate(DEVICE, 8));
  takes_gpu_memory = true;
  MPI_Win win;
  PMPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  expect(strlen(hint(win, "sluice_version")), 0, "Sluice serves the window");
  MPI_Win_free(&win);
  takes_gpu_memory = false;
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"few-questions", few_questions},
      {"one-copy-for-a-stride", one_copy_for_a_stride},
      {"address-changes-hands", address_changes_hands},
      {"bounded-memory", bounded_memory},
      {"partly-on-the-gpu", partly_on_the_gpu},
      {"failed-copies", failed_copies},
      {"windows-go-to-the-mpi", windows_go_to_the_mpi},
      {"attachment-is-refused", attachment_is_refused},
      {"dynamic-windows", dynamic_windows_go_to_a_gpu_aware_mpi},
      {NULL, NULL},
  };
  return run_scenarios(argc, argv, scenarios);
}
