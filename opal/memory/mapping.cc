#include "opal/memory/mapping.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "opal/base/failure.h"
#include "opal/base/limits.h"

namespace sluice {

uint64_t page_bytes() { return sysconf(_SC_PAGESIZE); }

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Mapping::Mapping(uint64_t bytes, uint64_t alignment, const Descriptor& file) {
  constexpr int kAccess = PROT_READ | PROT_WRITE;
  const auto check = [bytes](const void* mapped) {
    if (mapped != MAP_FAILED) return;
    fail(Cause::kMemory, "cannot map ", bytes, " bytes: ", system_error_text());
  };
  const uint64_t slack = alignment > page_bytes() ? alignment : 0;
  const bool shared = file.number() >= 0;
  void* reserved = mmap(nullptr, bytes + slack, shared ? PROT_NONE : kAccess,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  check(reserved);
  Mapping made;
  made.reserved_ = {static_cast<std::byte*>(reserved), bytes + slack};
  made.start_ =
      reinterpret_cast<std::byte*>(round_up(reinterpret_cast<uint64_t>(reserved), alignment));
  if (shared) check(mmap(made.start_, bytes, kAccess, MAP_SHARED | MAP_FIXED, file.number(), 0));
  *this = std::move(made);
}

Mapping::~Mapping() {
  if (!reserved_.empty()) munmap(reserved_.data(), reserved_.size());
}

void Mapping::keep_pages_small() { madvise(reserved_.data(), reserved_.size(), MADV_NOHUGEPAGE); }

// The call wakes nobody. It loads the word first, and returns an error where a load would fault.
bool cpu_can_read(Bytes memory) {
  const auto readable = [](const std::byte& byte) {
    const uintptr_t word = reinterpret_cast<uintptr_t>(&byte) & ~uintptr_t{3};
    return syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0) >= 0 ||
           errno != EFAULT;
  };
  return memory.empty() || (readable(memory.front()) && readable(memory.back()));
}

}  // namespace sluice
