// Memory that the ranks of a host share. A segment is a file that never has a name, so no kill can
// leave one behind.
#pragma once

#include "opal/memory/mapping.h"

namespace sluice {

// In that folder's file system. Without a folder, it is ordinary memory that no mount limits.
Descriptor make_segment(const std::string& directory, uint64_t bytes);
// Takes the pages now, on the caller's NUMA node, so that a full file system is an error and not
// a SIGBUS later.
void commit_pages(const Descriptor& segment, uint64_t offset, uint64_t bytes);

// Where its maker has a segment open, and what tells it from every other file.
struct SegmentHandle {
  int32_t pid = 0;
  int32_t descriptor = -1;
  uint64_t device = 0;
  uint64_t inode = 0;
};

SegmentHandle handle_of(const Descriptor& segment);

// A socket through which a rank is handed a segment. Unlike /proc, it also works between user or
// PID namespaces, and for a process that is not dumpable. Its name is abstract, and so no file.
class SegmentSocket {
 public:
  // Where the system refuses the socket, sending to it fails.
  SegmentSocket();

  uint64_t address() const { return address_; }
  static void send(const Descriptor& segment, uint64_t address);
  // The segment has been sent.
  Descriptor receive(const SegmentHandle& handle) const;

 private:
  Descriptor socket_;
  uint64_t address_ = 0;
};

// Zeros that local peers may map, for a shortcut that they can do without. Where the system refuses
// them, the start is null and the handle opens nothing.
class SharedMemory {
 public:
  enum class Pages : uint8_t { kAtOnce, kWhenTouched };

  SharedMemory() = default;
  SharedMemory(const char* name, uint64_t bytes, Pages pages = Pages::kAtOnce);

  std::byte* start() const { return mapping_.start(); }
  uint64_t bytes() const { return bytes_; }
  SegmentHandle handle() const { return start() ? handle_of(file_) : SegmentHandle{}; }

 private:
  Descriptor file_;
  Mapping mapping_;
  uint64_t bytes_ = 0;
};

// Opens it through /proc. Maps nothing if that fails, or if the segment is shorter.
Mapping map_shared(const SegmentHandle& handle, uint64_t bytes);

}  // namespace sluice
