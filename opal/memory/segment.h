// Memory that the ranks of a host share. A segment is a file that never has a name, so no kill can
// leave one behind.
#pragma once

#include "opal/memory/local_socket.h"

namespace sluice {

// In that folder's file system. Without a folder, it is ordinary memory that no mount limits, and
// `name` shows in /proc/PID/maps.
Descriptor make_segment(const std::string& directory, uint64_t bytes,
                        const char* name = "sluice-window");
// Takes the pages now, on the caller's NUMA node, so that a full file system is an error and not
// a SIGBUS later.
void commit_pages(const Descriptor& segment, uint64_t offset, uint64_t bytes);

// What tells a segment from every other file of the host. No file has all zeros.
struct SegmentId {
  bool operator==(const SegmentId&) const = default;

  uint64_t device = 0;
  uint64_t inode = 0;
};

SegmentId id_of(const Descriptor& segment);
uint64_t bytes_of(const Descriptor& segment);

// The segment has been sent to the socket. Whatever else has come is dropped.
Descriptor receive_segment(const LocalSocket& socket, SegmentId id);

}  // namespace sluice
