#include "opal/memory/segment.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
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

bool is_segment(const struct stat& status, const SegmentHandle& handle) {
  return status.st_dev == handle.device && status.st_ino == handle.inode;
}

Descriptor open_socket() {
  return Descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

sockaddr_un name_of(uint64_t address) {
  sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
  text("sluice-", std::hex, address).copy(name.sun_path + 1, sizeof name.sun_path - 1);
  return name;
}

// A message that holds one descriptor. Not every system delivers one without a byte.
struct Envelope {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  char byte = 0;
  iovec data{&byte, 1};
  msghdr message{nullptr, 0, &data, 1, control.data(), control.size(), 0};
};

}  // namespace

Descriptor make_segment(const std::string& directory, uint64_t bytes) {
  Descriptor segment(directory.empty() ? memfd_create("sluice-window", MFD_CLOEXEC)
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

SegmentHandle handle_of(const Descriptor& segment) {
  struct stat status {};
  fstat(segment.number(), &status);
  return {getpid(), segment.number(), status.st_dev, status.st_ino};
}

// The name is random, so that in another network namespace no stranger's socket has it.
SegmentSocket::SegmentSocket() : socket_(open_socket()) {
  uint64_t address = 0;
  if (getrandom(&address, sizeof address, 0) != sizeof address) return;
  const sockaddr_un name = name_of(address);
  if (bind(socket_.number(), reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0) {
    address_ = address;
  }
}

// Each message has a socket to itself, as one socket's buffer holds only a few hundred.
void SegmentSocket::send(const Descriptor& segment, uint64_t address) {
  if (address == 0) return;  // its rank will say why
  Envelope envelope;
  sockaddr_un name = name_of(address);
  envelope.message.msg_name = &name;
  envelope.message.msg_namelen = sizeof name;
  cmsghdr* part = CMSG_FIRSTHDR(&envelope.message);
  part->cmsg_len = CMSG_LEN(sizeof(int));
  part->cmsg_level = SOL_SOCKET;
  part->cmsg_type = SCM_RIGHTS;
  store(CMSG_DATA(part), segment.number());
  const Descriptor sender = open_socket();
  if (sender.number() < 0 || sendmsg(sender.number(), &envelope.message, 0) < 0) {
    fail(Cause::kShared, "cannot pass on the host's shared memory: ", system_error_text());
  }
}

// Anybody on the host can send to the socket, so whatever else has come is dropped.
Descriptor SegmentSocket::receive(const SegmentHandle& handle) const {
  for (;;) {
    Envelope envelope;
    envelope.message.msg_controllen = CMSG_LEN(sizeof(int));
    if (recvmsg(socket_.number(), &envelope.message, MSG_CMSG_CLOEXEC) < 0) break;
    const cmsghdr* part = CMSG_FIRSTHDR(&envelope.message);
    if (!part || part->cmsg_type != SCM_RIGHTS) continue;
    Descriptor file(load<int>(CMSG_DATA(part)));
    struct stat status {};
    if (fstat(file.number(), &status) == 0 && is_segment(status, handle)) return file;
  }
  fail(Cause::kShared, "cannot receive the host's shared memory: ",
       open_socket().number() < 0 ? system_error_text() : "it did not arrive");
}

SharedMemory::SharedMemory(const char* name, uint64_t bytes, Pages pages) {
  Descriptor file(memfd_create(name, MFD_CLOEXEC));
  if (!resize(file, bytes)) return;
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

Mapping map_shared(const SegmentHandle& handle, uint64_t bytes) {
  const std::string path = text("/proc/", handle.pid, "/fd/", handle.descriptor);
  // In another PID namespace that path is a stranger's file, which must not even be opened.
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !is_segment(status, handle)) return {};
  if (static_cast<uint64_t>(status.st_size) < bytes) return {};
  const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  try {
    return file.number() < 0 ? Mapping() : Mapping(bytes, 1, file);
  } catch (const Failure&) {
    return {};
  }
}

}  // namespace sluice
