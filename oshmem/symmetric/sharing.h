// Moves memory that the program already has into the node's shared segment, at the same address.
// It stays there after the window ends.
#pragma once

#include <cstdint>
#include <string>

#include "oshmem/symmetric/static_data.h"

namespace sluice::shmem {

// The old contents are lost.
void share_heap(Pages heap, std::byte* shared);

// The contents are kept, provided that no other thread writes them meanwhile. The child of a fork
// gets a private copy.
void share_static_data(Pages data, std::byte* shared);

bool has_room(const std::string& directory, uint64_t bytes);
// Takes shared pages now, so that a full file system is a failure and not a SIGBUS later.
void take_pages(std::span<std::byte> memory);

}  // namespace sluice::shmem
