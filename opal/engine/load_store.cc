#include "opal/engine/load_store.h"

#include <mutex>

#include "opal/engine/pieces.h"
#include "opal/engine/wait.h"
#include "opal/memory/apply_run.h"

namespace sluice {
namespace {

// A side with a layout passes through a buffer of this size, which stays in the first cache.
constexpr uint64_t kStageBytes = 4096;

void require_attached(Window& window, const Operation& operation) {
  const Element element = operation.kind.element;
  const Guard guard(window.control().atomicity);
  for (Pieces pieces(operation); pieces.left() > 0;) {
    const Run run = pieces.next(pieces.left());
    if (!window.state().regions.covers(run, is_padded(element) ? footprint(element) : run.block)) {
      fail(Cause::kRange, "the access at ", reinterpret_cast<void*>(run.offset),
           " reaches outside this rank's attached memory");
    }
  }
}

}  // namespace

void load_and_store(Window& window, const Target& target, const Operation& operation) {
  if (window.dynamic()) require_attached(window, operation);
  const OpKind kind = operation.kind;
  const bool stage_operands = kind.has_operand() && operation.operand_shape.layout;
  const bool stage_results = kind.fetches() && operation.result_shape.layout;
  const uint64_t most = stage_operands || stage_results ? kStageBytes
                        : kind.atomic()                 ? Control::kLongestHold
                                                        : operation.bytes;
  std::array<std::byte, kStageBytes> operands;
  std::array<std::byte, kStageBytes> results;
  for (Pieces pieces(operation); pieces.left() > 0;) {
    const uint64_t done = operation.bytes - pieces.left();
    const Run run = pieces.next(most);
    if (stage_operands) pieces.gather_operands(operands.data(), run.bytes());
    std::unique_lock<Mutex> lock;
    if (kind.atomic()) lock = lock_atomicity(window, target.rank, *target.control);
    apply_run(kind, target.base, run,
              stage_operands ? operands.data() : displaced(operation.operands, done),
              stage_results ? results.data() : displaced(operation.results, done));
    if (stage_results) pieces.results().scatter(operation.results, results.data(), run.bytes());
  }
}

}  // namespace sluice
