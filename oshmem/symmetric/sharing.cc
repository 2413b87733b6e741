#include "oshmem/symmetric/sharing.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "opal/base/failure.h"
#include "opal/memory/mapping.h"

namespace sluice::shmem {
namespace {

// Never destroyed: an exit handler may fork.
std::vector<Pages>& shared_data = *new std::vector<Pages>;
thread_local Mapping* copies_for_child = nullptr;

// With `from_bytes` zero, the shared pages stay mapped at `from` too. This is the bare system call
// because the hook that UCX puts on mremap drops the last argument.
bool remap(std::byte* from, size_t from_bytes, Pages onto) {
  return syscall(SYS_mremap, from, from_bytes, onto.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
                 onto.data()) != -1;
}

void alias(Pages own, std::byte* shared) {
  if (!remap(shared, 0, own)) {
    const int error = errno;
    fail(Cause::kShared, "cannot share the symmetric memory at ", static_cast<void*>(own.data()),
         ": ", std::strerror(error), "; osc_sluice_shared_memory=false does without");
  }
  // Shared pages survive this. It tells the registration caches that the old ones are gone.
  madvise(own.data(), own.size(), MADV_DONTNEED);
}

// Skipping zeros leaves the pages of a large, unused array untaken. The copy includes the gaps
// between variables, which AddressSanitizer guards.
[[gnu::no_sanitize_address]] void copy_onto_zeros(Pages from, std::byte* into) {
  using Word [[gnu::may_alias]] = uint64_t;
  const auto* words = reinterpret_cast<const Word*>(from.data());
  for (size_t i = 0; i < from.size() / sizeof(Word); ++i) {
    if (words[i] != 0) reinterpret_cast<Word*>(into)[i] = words[i];
  }
}

void drop_copies() { delete[] std::exchange(copies_for_child, nullptr); }

void copy_before_fork() {
  try {
    copies_for_child = new Mapping[shared_data.size()];
    for (size_t i = 0; i < shared_data.size(); ++i) {
      copies_for_child[i] = Mapping(shared_data[i].size());
      copy_onto_zeros(shared_data[i], copies_for_child[i].start());
    }
  } catch (const std::exception&) {
    drop_copies();
  }
}

void adopt_copies_in_child() {
  for (size_t i = 0; i < shared_data.size(); ++i) {
    const Pages data = shared_data[i];
    if (!copies_for_child || !remap(copies_for_child[i].start(), data.size(), data)) {
      std::fputs("sluice: fork: no memory for the child's copy of the static data\n", stderr);
      _exit(EXIT_FAILURE);
    }
  }
  shared_data.clear();
  drop_copies();
}

}  // namespace

void share_heap(Pages heap, std::byte* shared) { alias(heap, shared); }

void share_static_data(Pages data, std::byte* shared) {
  if (shared_data.empty() &&
      pthread_atfork(copy_before_fork, drop_copies, adopt_copies_in_child) != 0) {
    throw std::bad_alloc();
  }
  shared_data.push_back(data);
  copy_onto_zeros(data, shared);
  alias(data, shared);
}

bool has_room(const std::string& directory, uint64_t bytes) {
  struct statvfs space {};
  return statvfs(directory.c_str(), &space) == 0 && bytes / space.f_frsize < space.f_bavail;
}

void take_pages(std::span<std::byte> memory) {
  constexpr int kPopulateWrite = 23;  // Linux 5.14; older headers lack it and older kernels decline
  const uint64_t lead = reinterpret_cast<uintptr_t>(memory.data()) % page_bytes();
  if (madvise(memory.data() - lead, lead + memory.size(), kPopulateWrite) != 0 && errno != EINVAL) {
    fail(Cause::kMemory, "no room for ", memory.size(),
         " more bytes of symmetric heap in osc_sluice_backing_directory");
  }
}

}  // namespace sluice::shmem
