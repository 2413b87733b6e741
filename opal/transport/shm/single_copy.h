// Reading and writing another process of this host through the kernel, with one copy.
#pragma once

#include "opal/transport/transport.h"

namespace sluice {

// Its key serves for all memory of this process.
std::unique_ptr<Registration> register_for_single_copy();

// Null where the kernel forbids the copy, the process has ended, or its PID means another one here.
std::unique_ptr<RemoteKey> unpack_single_copy_key(Bytes key);

}  // namespace sluice
