// The transport within a host: messages through mailboxes, and the kernel's single copy.
//
// Each interface has one mailbox. A process's mailboxes lie in its home, a part of one segment,
// beside the homes of the other ranks that were new to the window in which it got one. So a process
// usually maps a single segment, and keeps one descriptor for it and one for each interface.
#pragma once

#include <list>

#include "opal/memory/segment.h"
#include "opal/transport/transport.h"

namespace sluice {

struct Mailbox;

class ShmTransport final : public Transport {
 public:
  // The size of a home, which is a multiple of 4 KiB.
  static uint64_t home_bytes(uint32_t interfaces);

  // The home starts at `offset` of the segment, and is all zeros. `zero_copy` is as in NetworkPlan.
  ShmTransport(Descriptor segment, uint64_t offset, bool zero_copy);

  // These three are for any thread.
  const Descriptor& home_segment() const { return home_segment_; }
  // Comes before a connection to a home in it. A segment that is mapped already stays as it is.
  void map(const Descriptor& segment);
  // Null unless a mailbox lies there.
  Mailbox* find(SegmentId segment, uint64_t offset) const;

  // Takes the next mailbox of the home.
  std::unique_ptr<Interface> open_interface(Receiver& receiver) override;
  std::unique_ptr<Registration> register_memory(std::span<std::byte> memory,
                                                AccessMethod method) override;
  bool has_atomics() const override { return false; }

 private:
  struct Mapped {
    SegmentId id;
    uint64_t bytes;
    Mapping memory;
  };

  const Descriptor home_segment_;
  uint64_t next_offset_;
  const bool zero_copy_;
  mutable Mutex mutex_;
  std::list<Mapped> mapped_;
};

}  // namespace sluice
