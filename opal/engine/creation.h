// Making a window: a collective that succeeds on all ranks or fails on all, with the same cause.
#pragma once

#include "opal/engine/collectives.h"
#include "opal/engine/window.h"

namespace sluice {

struct WindowPlan {
  Flavor flavor = Flavor::kCreate;
  std::byte* base = nullptr;  // with kAllocate: what a rank without local peers exposes instead
  uint64_t bytes = 0;
  uint64_t unit = 1;
  uint64_t alignment = 1;       // a power of two
  bool scattered = false;       // takes effect if all ranks ask for it
  bool native_atomics = false;  // likewise
  Label label;
  // For a front end with epochs: the zeroed memory that so many local ranks share for it, and its
  // rules.
  uint64_t (*front_end_bytes)(size_t local_ranks) = nullptr;
  std::unique_ptr<EpochRules> (*make_rules)(Window& window) = nullptr;
  std::optional<Failure> refusal;  // this rank already knows that it cannot take part
  std::string warning;             // the lowest rank that has one prints it
};

std::unique_ptr<Window> make_window(Process& process, Collectives& comm, const WindowPlan& plan);

}  // namespace sluice
