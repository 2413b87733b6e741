#include "opal/engine/creation.h"

#include <algorithm>
#include <bit>

#include "opal/base/limits.h"

namespace sluice {
namespace {

// Each step that can fail on one rank alone is followed by a gather that says so.
class Maker {
 public:
  Maker(Process& process, Collectives& comm, const WindowPlan& plan, std::string unshared = {})
      : process_(process),
        comm_(comm),
        plan_(plan),
        unshared_(std::move(unshared)),
        failure_(plan.refusal) {}

  // After make() has failed: whether it did so on all ranks, and might succeed without segments.
  bool may_do_without_segments() const { return agreed_ && optional_segments_; }

  std::unique_ptr<Window> make() {
    if (comm_.size() > kMaxRanks) {
      fail(Cause::kArgument, "a window has at most ", kMaxRanks, " ranks");
    }
    attempt([&] {
      if (comm_.threads()) process_.workers.expect_threads();
    });
    if (plan_.flavor == Flavor::kAllocate || plan_.flavor == Flavor::kShared) socket_.emplace();
    const std::span<const CreationInfo> infos = exchange_infos();
    WindowGroup group(infos, comm_.rank(), plan_.flavor, unshared_);
    if (plan_.front_end_bytes)
      group.front_end_bytes = plan_.front_end_bytes(group.local_ranks.size());
    optional_segments_ = group.any_segment && plan_.flavor == Flavor::kAllocate;
    Descriptor segment;
    if (group.any_segment) segment = share_segment(group, infos);
    socket_.reset();
    if (group.flavor == Flavor::kAllocate && plan_.base && group.local_ranks.size() == 1) {
      group.flavor = Flavor::kCreate;
    }

    // The window serves messages before any peer can learn that it is ready.
    std::unique_ptr<Window> window;
    Readiness own{};
    attempt([&] {
      if (group.needs_transport()) {
        process_.workers.start();
        process_.workers.directory().note_on_node(group.on_node);
        own.address_bytes = process_.workers.address_list().size();
        own.lacks_addresses = !process_.workers.directory().knows_all(group.names);
        // TCP takes up to two for each peer that it meets, and the program may open some.
        constexpr uint32_t kMostCounted = 1024;
        const uint32_t needed = std::min(2 * group.size() * group.workers + 64, kMostCounted);
        own.few_descriptors = own.lacks_addresses && find_shortage(needed, 0) != Shortage::kNone;
      }
      NodeMemory node =
          group.local_ranks.size() > 1
              ? NodeMemory(group, segment, !process_.settings.backing_directory.empty())
              : NodeMemory(group, plan_.base);
      window = std::make_unique<Window>(process_, std::move(group), std::move(node), plan_.label);
      window->open(plan_.make_rules ? plan_.make_rules(*window) : nullptr);
    });
    const Readiness most = agree_on_readiness(own);
    if (most.few_descriptors) process_.peers_short_of_descriptors = true;
    if (most.lacks_addresses) exchange_addresses(window->group, most.address_bytes);
    process_.windows.add(*window);
    return window;
  }

 private:
  struct Readiness {
    uint32_t address_bytes;
    bool lacks_addresses;
    bool few_descriptors;
    bool failed;
    uint8_t unused;
  };

  template <class Step>
  void attempt(Step step) {
    try {
      if (!failure_) step();
    } catch (const std::exception&) {
      failure_ = current_failure();
    }
  }

  // The result lasts until the next gather.
  template <class Part>
  std::span<const Part> gather(Part own) {
    own.failed = failure_.has_value();
    gathered_ = comm_.allgather(std::as_bytes(std::span(&own, 1)));
    const std::span all(reinterpret_cast<const Part*>(gathered_->data()), comm_.size());
    const auto failed =
        std::find_if(all.begin(), all.end(), [](auto& part) { return part.failed; });
    if (failed != all.end()) fail_together(failed - all.begin());
    return all;
  }

  [[noreturn]] void fail_together(size_t culprit) {
    struct {
      Cause cause;
      std::array<char, 511> text;
    } reason{};
    if (failure_) {
      reason.cause = failure_->cause();
      std::string_view(failure_->what()).copy(reason.text.data(), reason.text.size() - 1);
    }
    const Gathered all = comm_.allgather(std::as_bytes(std::span(&reason, 1)));
    agreed_ = true;
    reason = load<decltype(reason)>(all->data() + culprit * sizeof reason);
    fail(reason.cause, "on rank ", culprit, ", ", std::string(reason.text.data()));
  }

  std::span<const CreationInfo> exchange_infos() {
    CreationInfo own{};
    own.name = process_.identity.name;
    own.node = comm_.node();
    own.socket = socket_ ? socket_->address() : 0;
    own.bytes = plan_.bytes;
    own.key = process_.draw_window_key();
    own.unit = plan_.unit;
    own.batch_bytes = process_.workers.batch_bytes();
    own.alignment_log2 = std::countr_zero(plan_.alignment);
    own.workers = process_.workers.planned();
    own.version = wire::kVersion;
    own.shares_memory = process_.settings.shared_memory != 0;
    own.scattered = plan_.scattered;
    own.native_atomics = plan_.native_atomics;
    return gather(own);
  }

  // The first rank of each node makes the segment, and sends it to the others.
  Descriptor share_segment(const WindowGroup& group, std::span<const CreationInfo> infos) {
    struct Notice {
      SegmentHandle handle;
      uint64_t failed;
    } own{};
    const Rank maker = group.local_ranks[0];
    Descriptor segment;
    attempt([&] {
      if (maker != group.rank || group.local_ranks.size() == 1) return;
      segment = make_segment(process_.settings.backing_directory, NodeMemory::segment_bytes(group));
      own.handle = handle_of(segment);
      for (const Rank other : group.local_ranks) {
        if (other != maker) SegmentSocket::send(segment, infos[other].socket);
      }
    });
    const SegmentHandle handle = gather(own)[maker].handle;
    if (maker != group.rank) attempt([&] { segment = socket_->receive(handle); });
    return segment;
  }

  Readiness agree_on_readiness(Readiness own) {
    for (const Readiness& other : gather(own)) {
      own.address_bytes = std::max(own.address_bytes, other.address_bytes);
      own.lacks_addresses |= other.lacks_addresses;
      own.few_descriptors |= other.few_descriptors;
    }
    return own;
  }

  void exchange_addresses(const WindowGroup& group, size_t address_bytes) {
    std::vector<std::byte> address_list = process_.workers.address_list();
    address_list.resize(address_bytes);
    const Gathered address_lists = comm_.allgather(address_list);
    attempt([&] { process_.workers.directory().learn(group.names, address_lists); });
    agree_on_readiness({});  // nobody sends before everybody can answer
  }

  Process& process_;
  Collectives& comm_;
  const WindowPlan& plan_;
  std::string unshared_;
  std::optional<SegmentSocket> socket_;
  std::optional<Failure> failure_;
  bool agreed_ = false;
  bool optional_segments_ = false;
  Gathered gathered_;
};

}  // namespace

std::unique_ptr<Window> make_window(Process& process, Collectives& comm, const WindowPlan& plan) {
  Maker maker(process, comm, plan);
  try {
    return maker.make();
  } catch (const Failure& failure) {
    if (!maker.may_do_without_segments()) throw;
    auto window = Maker(process, comm, plan, failure.what()).make();
    if (process.settings.verbose && comm.rank() == 0) {
      process.host.log(text("a window goes without shared memory: ", failure.what()));
    }
    return window;
  }
}

}  // namespace sluice
