#include "opal/memory/mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>

#include "opal/base/failure.h"

namespace sluice {

uint64_t page_bytes() { return sysconf(_SC_PAGESIZE); }

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Mapping::Mapping(uint64_t bytes, uint64_t alignment, const Descriptor& file) {
  constexpr int kAccess = PROT_READ | PROT_WRITE;
  const auto check = [bytes](const void* mapped) {
    if (mapped != MAP_FAILED) return;
    fail(Cause::kMemory, "cannot map ", bytes, " bytes: ", std::strerror(errno));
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

Descriptor make_segment(const std::string& directory, uint64_t bytes) {
  Descriptor segment(open(directory.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (segment.number() < 0 || ftruncate(segment.number(), static_cast<off_t>(bytes)) != 0) {
    const int error = errno;
    fail(Cause::kMemory, "cannot make ", bytes, " bytes of shared memory in ", quote(directory),
         " (osc_sluice_backing_directory): ", std::strerror(error));
  }
  return segment;
}

SegmentHandle handle_of(const Descriptor& segment) {
  struct stat status {};
  fstat(segment.number(), &status);
  return {getpid(), segment.number(), status.st_dev, status.st_ino};
}

Descriptor open_segment(const SegmentHandle& handle) {
  const std::string path = text("/proc/", handle.pid, "/fd/", handle.descriptor);
  // In another PID namespace that path is a stranger's file, which must not even be opened.
  struct stat status {};
  const bool same = stat(path.c_str(), &status) == 0 && status.st_dev == handle.device &&
                    status.st_ino == handle.inode;
  Descriptor segment(same ? open(path.c_str(), O_RDWR | O_CLOEXEC) : -1);
  if (segment.number() < 0) {
    fail(Cause::kShared, "cannot open the node's shared memory at ", path,
         "; ranks in separate containers need osc_sluice_shared_memory=false");
  }
  return segment;
}

void commit_pages(const Descriptor& segment, uint64_t offset, uint64_t bytes) {
  if (bytes == 0) return;
  // Asking first spares the node from filling up before the refusal.
  struct statvfs space {};
  fstatvfs(segment.number(), &space);
  int error = space.f_blocks != 0 && bytes / space.f_frsize > space.f_bavail ? ENOSPC : EINTR;
  while (error == EINTR) {
    error =
        posix_fallocate(segment.number(), static_cast<off_t>(offset), static_cast<off_t>(bytes));
  }
  if (error != 0) {
    fail(Cause::kMemory, "no room for ", bytes,
         " bytes of shared memory in osc_sluice_backing_directory: ", std::strerror(error));
  }
}

OfferedMemory::OfferedMemory(const char* name, uint64_t bytes, Pages pages) {
  rlimit longest_file{};
  getrlimit(RLIMIT_FSIZE, &longest_file);
  if (bytes > longest_file.rlim_cur) return;  // the kernel would answer with SIGXFSZ
  Descriptor file(memfd_create(name, MFD_CLOEXEC));
  if (ftruncate(file.number(), static_cast<off_t>(bytes)) != 0) return;
  try {
    if (pages == Pages::kAtOnce) commit_pages(file, 0, bytes);
    mapping_ = Mapping(bytes, 1, file);
  } catch (const Failure&) {
    return;
  }
  mapping_.keep_pages_small();
  file_ = std::move(file);
  bytes_ = bytes;
}

Mapping map_offered(const SegmentHandle& handle, uint64_t bytes) {
  try {
    return Mapping(bytes, 1, open_segment(handle));
  } catch (const Failure&) {
    return {};
  }
}

}  // namespace sluice
