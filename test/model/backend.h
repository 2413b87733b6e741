// What one rank needs of an RMA implementation to run a program. Every call blocks as in MPI.
#pragma once

#include <cstddef>

#include "program.h"

namespace model {

// The addresses that MPI would get. Layouts may reach below them.
struct Buffers {
  const std::byte* origin;
  const std::byte* compare;
  std::byte* result;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // Collective. Makes the window and returns this rank's `bytes` of memory, aligned to 8 or more.
  // For a dynamic window, it attaches each zone and learns where every rank's memory starts.
  virtual std::byte* open(const Program& program) = 0;

  // The buffers live until a synchronization completes the operation locally. For a dynamic window,
  // add the start of the target's memory to the displacement.
  virtual void issue(const Operation& operation, Buffers buffers) = 0;

  virtual void synchronize(const Synchronization& synchronization) = 0;

  // Collective. Frees the window.
  virtual void close() = 0;
};

}  // namespace model
