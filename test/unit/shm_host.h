// A host whose ranks all live in this process, or in its children.
#pragma once

#include "opal/transport/shm/transport.h"

#include <unistd.h>

namespace sluice {

// Gives each transport a home for so many interfaces, in the one segment.
class ShmHost {
 public:
  explicit ShmHost(uint32_t homes, uint32_t interfaces = 1)
      : home_bytes_(ShmTransport::home_bytes(interfaces)),
        segment_(make_segment({}, homes * home_bytes_)) {}

  std::unique_ptr<ShmTransport> open() {
    return std::make_unique<ShmTransport>(Descriptor(dup(segment_.number())),
                                          opened_++ * home_bytes_, true);
  }

 private:
  uint64_t home_bytes_;
  Descriptor segment_;
  uint32_t opened_ = 0;
};

}  // namespace sluice
