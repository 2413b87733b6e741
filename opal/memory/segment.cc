#include "opal/memory/segment.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>

#include "opal/base/failure.h"
#include "opal/base/limits.h"

namespace sluice {
namespace {

// Leaves the reason in errno if it fails.
bool resize(const Descriptor& file, uint64_t bytes) {
  if (file.number() < 0) return false;
  rlimit longest_file{};
  getrlimit(RLIMIT_FSIZE, &longest_file);
  errno = EFBIG;  // the kernel would answer with SIGXFSZ
  return bytes <= longest_file.rlim_cur && ftruncate(file.number(), static_cast<off_t>(bytes)) == 0;
}

struct stat status_of(const Descriptor& file) {
  struct stat status {};
  fstat(file.number(), &status);
  return status;
}

}  // namespace

Descriptor make_segment(const std::string& directory, uint64_t bytes, const char* name) {
  Descriptor segment(directory.empty() ? memfd_create(name, MFD_CLOEXEC)
                                       : open(directory.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC,
                                              S_IRUSR | S_IWUSR));
  if (resize(segment, bytes)) return segment;
  const std::string reason = system_error_text();
  fail(Cause::kMemory, "cannot make ", bytes, " bytes of shared memory",
       directory.empty() ? "" : " in " + quote(directory) + " (osc_sluice_backing_directory)", ": ",
       reason);
}

void commit_pages(const Descriptor& segment, uint64_t offset, uint64_t bytes) {
  if (bytes == 0) return;
  // Asking first spares the host from filling up before the refusal.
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

SegmentId id_of(const Descriptor& segment) {
  const struct stat status = status_of(segment);
  return {status.st_dev, status.st_ino};
}

uint64_t bytes_of(const Descriptor& segment) { return status_of(segment).st_size; }

Descriptor receive_segment(const LocalSocket& socket, SegmentId id) {
  while (std::optional<Descriptor> file = socket.receive()) {
    if (file->number() >= 0 && id_of(*file) == id) return std::move(*file);
  }
  // Without a free descriptor there is no socket, or the kernel drops the file.
  fail(Cause::kShared, "cannot receive the host's shared memory: ",
       LocalSocket().address() == 0 ? system_error_text() : "it did not arrive");
}

}  // namespace sluice
