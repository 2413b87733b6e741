#include "opal/base/limits.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>

#include "opal/base/failure.h"

namespace sluice {
namespace {

rlim_t limit_of(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

std::string size_limit(const char* option, int resource) {
  const rlim_t bytes = limit_of(resource);
  return text("ulimit ", option, " is ",
              bytes == RLIM_INFINITY ? "unlimited" : text(bytes / 1024, " KiB"));
}

// The kernel hands out the lowest number, so the free ones are soonest found from the top.
uint32_t free_descriptors(uint32_t enough) {
  uint32_t found = 0;
  for (auto number = static_cast<int>(std::min<rlim_t>(limit_of(RLIMIT_NOFILE), INT_MAX));
       found < enough && number-- > 0;) {
    found += fcntl(number, F_GETFD) < 0;
  }
  return found;
}

bool has_address_space(uint64_t bytes) {
  void* trial = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

std::string descriptor_limit() { return text("ulimit -n is ", limit_of(RLIMIT_NOFILE)); }

}  // namespace

Shortage find_shortage(uint32_t descriptors, uint64_t address_space) {
  if (free_descriptors(descriptors) < descriptors) return Shortage::kDescriptors;
  return address_space == 0 || has_address_space(address_space) ? Shortage::kNone
                                                                : Shortage::kAddressSpace;
}

std::string describe(Shortage shortage) {
  return shortage == Shortage::kDescriptors
             ? "out of descriptors (" + descriptor_limit() + ")"
             : "out of address space (" + size_limit("-v", RLIMIT_AS) + ")";
}

uint64_t thread_stack_bytes() {
  pthread_attr_t attributes;
  size_t bytes = 0;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &bytes);
  pthread_attr_destroy(&attributes);
  return bytes;
}

std::string system_error_text() {
  const int error = errno;
  std::string limit;
  if (error == EMFILE || error == ETOOMANYREFS) limit = descriptor_limit();
  if (error == ENOMEM && limit_of(RLIMIT_AS) != RLIM_INFINITY) limit = size_limit("-v", RLIMIT_AS);
  if (error == EFBIG) limit = size_limit("-f", RLIMIT_FSIZE);
  return std::strerror(error) + (limit.empty() ? "" : " (" + limit + ")");
}

}  // namespace sluice
