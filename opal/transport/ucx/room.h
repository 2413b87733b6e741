// What UCX needs of a process. This file needs nothing of UCX, as it is asked before UCX is loaded.
#pragma once

#include "opal/base/failure.h"
#include "opal/base/limits.h"

namespace sluice {

// Fails, naming the limit, unless there are the descriptors and the address space for one more
// worker with so many interfaces. UCX aborts the process if it runs out at the wrong moment.
inline void require_room_for_ucx(uint32_t interfaces) {
  // With the assist thread, the first buffers and a connection. Both threads need a stack.
  const uint32_t descriptors = 16 + 2 * interfaces;
  const uint64_t bytes = (uint64_t{24} << 20) + 2 * thread_stack_bytes();
  const Shortage shortage = find_shortage(descriptors, bytes);
  if (shortage == Shortage::kNone) return;
  const bool few = shortage == Shortage::kDescriptors;
  fail(few ? Cause::kSystem : Cause::kMemory, "the process is ", describe(shortage),
       "; starting UCX takes ", few ? text(descriptors, " more") : text(bytes >> 20, " MiB more"));
}

}  // namespace sluice
