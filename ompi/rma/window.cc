// A window's life, its memory and its hints.
#include "ompi/rma/window.h"

#include "opal/engine/cached_reads.h"

namespace sluice::rma {
namespace {

const char* flavor_name(Flavor flavor) {
  constexpr std::array kNames{"create", "allocate", "shared", "dynamic"};
  return kNames[static_cast<size_t>(flavor)];
}

std::optional<Failure> untouchable(Cause cause, const void* base, uint64_t bytes) {
  if (touchable(base, bytes)) return {};
  return Failure(
      cause,
      text("the CPU cannot read the ", bytes, " bytes at ", base,
           "; Sluice serves no window in GPU memory, nor in any that is unmapped or protected"));
}

std::unique_ptr<sluice::Window> make_engine(Process& process, Collectives& group, WindowPlan& plan,
                                            const Hints& hints) {
  if (!plan.refusal) plan.refusal = untouchable(Cause::kArgument, plan.base, plan.bytes);
  plan.alignment = hints.alignment;
  plan.scattered = hints.alloc_shared_noncontig;
  plan.native_atomics = hints.acc_single_intrinsic;
  plan.warning = hints.ignored;
  plan.label.flavor = flavor_name(plan.flavor);
  plan.front_end_bytes = EpochMemory::bytes;
  plan.make_rules = [](sluice::Window& window) -> std::unique_ptr<EpochRules> {
    return std::make_unique<Peers>(window);
  };
  return make_window(process, group, plan);
}

}  // namespace

bool touchable(const void* base, uint64_t bytes) {
  return !base || bytes > INT64_MAX || cpu_can_read({static_cast<const std::byte*>(base), bytes});
}

Window::Window(Process& process, LockOrder& lock_order, Collectives& group, WindowPlan plan,
               Hints given)
    : engine_(make_engine(process, group, plan, given)),
      hints_(std::move(given)),
      passive_(engine_, access_, lock_order, hints_) {
  hints_.alloc_shared_noncontig = engine_->group().scattered;
  hints_.acc_single_intrinsic = engine_->group().single_intrinsic;
  hints_.read_cache = start_read_cache(*engine_, hints_.read_cache);
  process.news.note();
  hints_.transport = engine_->group().transport;
  hints_.freeze();
  engine_->order_atomics(hints_.ordering != 0);
}

// Programs leave MPI_Win_lock_all open to the end, and osc/ucx lets them.
void Window::close() {
  const NewsOnReturn news(*engine_);
  if (!engine_->lost()) {
    if (passive_.in_lock_all()) passive_.unlock_all();
    const GuardIf guard = access_.guard();
    access_.epochs().require_all_closed();
  }
  close_window(*engine_);
}

const char* Window::set_hint(std::string_view key, std::string_view typed) {
  const GuardIf guard = access_.guard();
  hints_.ignored.clear();
  hints_.set(key, typed);
  if (!hints_.ignored.empty() && engine_->rank() == 0) engine_->process().warn_once(hints_.ignored);
  engine_->order_atomics(hints_.ordering != 0);
  return hints_.get(key);
}

const char* Window::hint(std::string_view key) {
  const GuardIf guard = access_.guard();
  return hints_.get(key);
}

void Window::require_flavor(Flavor flavor) const {
  if (engine_->group().flavor != flavor) {
    fail(Cause::kFlavor, "the window's flavor is ", engine_->label().flavor, ", not ",
         flavor_name(flavor));
  }
}

void Window::attach(void* base, uint64_t bytes) {
  require_flavor(Flavor::kDynamic);
  if (const auto refusal = untouchable(Cause::kAttach, base, bytes)) throw Failure(*refusal);
  engine_->attach({static_cast<std::byte*>(base), bytes});
}

void Window::detach(const void* base) {
  require_flavor(Flavor::kDynamic);
  engine_->detach(static_cast<const std::byte*>(base));
}

Segment Window::shared_query(std::optional<int> rank) {
  if (engine_->dynamic()) require_flavor(Flavor::kShared);
  if (rank) access_.require_rank(*rank);
  const WindowGroup& group = engine_->group();
  const HostMemory& mapped = engine_->mapped();
  // No rank means the lowest one that has memory, also where that lies on another host.
  Rank owner = rank.value_or(0);
  while (!rank && owner < group.size() && group.bytes[owner] == 0) ++owner;
  owner %= group.size();
  const auto place = mapped.place_of(owner);
  if (!place) return {nullptr, 0, group.units[owner]};
  if (owner != group.rank) active_.expect_loads_and_stores();
  // Among contiguous segments an empty one still has a place, which programs compute with.
  const bool nowhere = group.scattered && group.bytes[owner] == 0;
  return {nowhere ? nullptr : mapped.base(*place), group.bytes[owner], group.units[owner]};
}

}  // namespace sluice::rma
