#include "oshmem/symmetric/c_api.h"

#include "opal/api/runtime.h"
#include "opal/api/selection.h"
#include "oshmem/symmetric/space.h"
#include "oshmem/symmetric/watch.h"

using namespace sluice;
using namespace sluice::shmem;

namespace {

// Not destroyed at exit, like the engine.
Space* space = nullptr;

// One entry serves a family of OpenSHMEM's calls, so `call` can name only the family.
template <class Body>
[[gnu::always_inline]] inline void serve(const char* call, Body body) {
  if (guarded(
          call, [] { return nullptr; }, body) != 0) [[unlikely]] {
    the_process().runtime.abort_job();
  }
}

// In the order of sluice_shmem_op.
constexpr std::array kOpFor{Op::kSum, Op::kBitAnd, Op::kBitOr, Op::kBitXor, Op::kReplace};

template <Action kAction, class Word>
[[gnu::always_inline]] inline void atomic_on(Op op, void* symmetric, void* result,
                                             std::array<Word, 2> operands, int pe, bool blocking) {
  const Element element = sizeof(Word) == sizeof(uint32_t) ? Element::kUint32 : Element::kUint64;
  space->issue({kAction, element, op}, symmetric, pe, operands.data(), result, sizeof(Word),
               blocking);
}

template <Action kAction>
[[gnu::always_inline]] inline void atomic(Op op, void* symmetric, void* result, uint64_t operand,
                                          uint64_t expected, size_t bytes, int pe, bool blocking) {
  serve("shmem_atomic", [&] {
    if (bytes == sizeof(uint64_t)) {
      atomic_on<kAction>(op, symmetric, result, std::array{operand, expected}, pe, blocking);
    } else if (bytes == sizeof(uint32_t)) {
      const std::array narrow{static_cast<uint32_t>(operand), static_cast<uint32_t>(expected)};
      atomic_on<kAction>(op, symmetric, result, narrow, pe, blocking);
    } else {
      fail(Cause::kType, "the word at ", symmetric, " has ", bytes, " bytes, not 4 or 8");
    }
  });
}

void update(void* symmetric, uint64_t operand, size_t bytes, int pe, sluice_shmem_op op) {
  atomic<Action::kAccumulate>(kOpFor[op], symmetric, nullptr, operand, 0, bytes, pe, false);
}

void fetch(void* symmetric, void* result, uint64_t operand, size_t bytes, int pe,
           sluice_shmem_op op, bool blocking) {
  // This is how a plain fetch arrives. Writing the word back could undo a store of its owner's.
  const bool reads_only = op == SLUICE_ADD && operand == 0;
  atomic<Action::kFetchAccumulate>(reads_only ? Op::kNone : kOpFor[op], symmetric, result, operand,
                                   0, bytes, pe, blocking);
}

void compare_swap(void* symmetric, void* result, uint64_t expected, uint64_t operand, size_t bytes,
                  int pe, bool blocking) {
  atomic<Action::kCompareSwap>(Op::kNone, symmetric, result, operand, expected, bytes, pe,
                               blocking);
}

}  // namespace

const struct sluice_shmem_atomics sluice_shmem_atomics = {update, fetch, compare_swap,
                                                          sluice_shmem_quiet};

void sluice_shmem_open(const sluice_group* pes, void* heap, size_t heap_bytes) {
  // No other library can take the symmetric memory over, so this only checks the network.
  const sluice_candidate heap_window{"shmem_init", nullptr, [](void*) { return false; }, nullptr};
  bool ours = false;
  if (sluice_select(pes, &heap_window, &ours) != 0) the_process().runtime.abort_job();
  serve("shmem_init", [=] {
    RuntimeGroup group(*pes);
    space = new Space(the_process(), group, {static_cast<std::byte*>(heap), heap_bytes},
                      settings_refusal());
  });
}

void sluice_shmem_close() {
  serve("shmem_finalize", [] {
    space->close();
    delete std::exchange(space, nullptr);
  });
}

void* sluice_shmem_pointer(const void* symmetric, int pe) {
  void* pointer = nullptr;
  serve("shmem_ptr", [&] { pointer = space->pointer(symmetric, pe); });
  return pointer;
}

const int* sluice_shmem_sharers(int* count) {
  *count = static_cast<int>(space->sharers().size());
  return space->sharers().data();
}

void sluice_shmem_put(void* symmetric, const void* local, size_t bytes, int pe, bool blocking) {
  if (bytes == 0) return;
  serve("shmem_put",
        [=] { space->issue({Action::kPut}, symmetric, pe, local, nullptr, bytes, blocking); });
}

void sluice_shmem_get(const void* symmetric, void* local, size_t bytes, int pe, bool blocking) {
  if (bytes == 0) return;
  serve("shmem_get",
        [=] { space->issue({Action::kGet}, symmetric, pe, nullptr, local, bytes, blocking); });
}

// Open MPI lets these two through before shmem_init and after shmem_finalize.
void sluice_shmem_fence() {
  if (space) serve("shmem_fence", [] { space->fence(); });
}

void sluice_shmem_quiet() {
  if (space) serve("shmem_quiet", [] { space->quiet(); });
}

size_t sluice_shmem_watch(const struct sluice_shmem_watch* watch, bool blocking) {
  size_t answer = 0;
  serve(blocking ? "shmem_wait_until" : "shmem_test", [&] {
    Watcher watcher(*watch);
    if (blocking) space->wait([&] { return watcher.look(); });
    blocking || watcher.look() ? space->found() : space->missed();
    answer = watcher.answer();
  });
  return answer;
}
