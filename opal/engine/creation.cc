#include "opal/engine/creation.h"

#include <algorithm>
#include <bit>

#include "opal/base/limits.h"

namespace sluice {
namespace {

// Each step that can fail on one rank alone is followed by a gather that says so.
class Maker {
 public:
  Maker(Process& process, Collectives& group, const WindowPlan& plan, std::string unshared = {})
      : process_(process),
        group_(group),
        plan_(plan),
        unshared_(std::move(unshared)),
        failure_(plan.refusal) {}

  // After make() has failed: whether it did so on all ranks, and might succeed without segments.
  bool may_do_without_segments() const { return agreed_ && optional_segments_; }

  std::unique_ptr<Window> make() {
    if (group_.size() > kMaxRanks) {
      fail(Cause::kArgument, "a window has at most ", kMaxRanks, " ranks");
    }
    attempt([&] {
      if (group_.threads()) process_.expect_threads();
    });
    if (plan_.flavor == Flavor::kAllocate || plan_.flavor == Flavor::kShared) socket_.emplace();
    const std::span<const Offer> offers = exchange_offers();
    Roster roster(offers, group_.rank(), plan_.flavor, unshared_);
    optional_segments_ = roster.any_segment && plan_.flavor == Flavor::kAllocate;
    Descriptor segment;
    if (roster.any_segment) segment = share_segment(roster, offers);
    socket_.reset();
    if (roster.flavor == Flavor::kAllocate && plan_.base && roster.neighbours.size() == 1) {
      roster.flavor = Flavor::kCreate;
    }

    // The window serves messages before any peer can learn that it is ready.
    std::unique_ptr<Window> window;
    Readiness own{};
    attempt([&] {
      if (roster.needs_fabric()) {
        process_.start_fabric();
        process_.directory.note_on_node(roster.on_node);
        own.card_bytes = process_.card().size();
        own.lacks_addresses = !process_.directory.knows_all(roster.names);
        // TCP takes up to two for each peer that it meets, and the program may open some.
        constexpr uint32_t kMostCounted = 1024;
        const uint32_t needed = std::min(2 * roster.size() * roster.workers + 64, kMostCounted);
        own.few_descriptors = own.lacks_addresses && find_shortage(needed, 0) != Shortage::kNone;
      }
      Neighbourhood nearby =
          roster.neighbours.size() > 1
              ? Neighbourhood(roster, segment, !process_.settings.backing_directory.empty())
              : Neighbourhood(roster, plan_.base);
      window =
          std::make_unique<Window>(process_, std::move(roster), std::move(nearby), plan_.label);
    });
    const Readiness most = agree_on_readiness(own);
    if (most.few_descriptors) process_.peers_short_of_descriptors = true;
    if (most.lacks_addresses) exchange_addresses(window->roster, most.card_bytes);
    process_.add(*window);
    return window;
  }

 private:
  struct Readiness {
    uint32_t card_bytes;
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
    gathered_ = group_.allgather(std::as_bytes(std::span(&own, 1)));
    const std::span all(reinterpret_cast<const Part*>(gathered_->data()), group_.size());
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
    const Gathered all = group_.allgather(std::as_bytes(std::span(&reason, 1)));
    agreed_ = true;
    reason = load<decltype(reason)>(all->data() + culprit * sizeof reason);
    fail(reason.cause, "on rank ", culprit, ", ", std::string(reason.text.data()));
  }

  std::span<const Offer> exchange_offers() {
    Offer own{};
    own.name = process_.identity.name;
    own.node = group_.node();
    own.socket = socket_ ? socket_->address() : 0;
    own.bytes = plan_.bytes;
    own.key = process_.draw_window_key();
    own.unit = plan_.unit;
    own.batch_bytes = process_.batch_bytes;
    own.alignment_log2 = std::countr_zero(plan_.alignment);
    own.workers = process_.worker_count;
    own.version = wire::kVersion;
    own.shares_memory = process_.settings.shared_memory != 0;
    own.scattered = plan_.scattered;
    own.native_atomics = plan_.native_atomics;
    return gather(own);
  }

  // The first rank of each node makes the segment, and sends it to the others.
  Descriptor share_segment(const Roster& roster, std::span<const Offer> offers) {
    struct Notice {
      SegmentHandle handle;
      uint64_t failed;
    } own{};
    const Rank maker = roster.neighbours[0];
    Descriptor segment;
    attempt([&] {
      if (maker != roster.rank || roster.neighbours.size() == 1) return;
      segment =
          make_segment(process_.settings.backing_directory, Neighbourhood::segment_bytes(roster));
      own.handle = handle_of(segment);
      for (const Rank other : roster.neighbours) {
        if (other != maker) SegmentSocket::send(segment, offers[other].socket);
      }
    });
    const SegmentHandle handle = gather(own)[maker].handle;
    if (maker != roster.rank) attempt([&] { segment = socket_->receive(handle); });
    return segment;
  }

  Readiness agree_on_readiness(Readiness own) {
    for (const Readiness& other : gather(own)) {
      own.card_bytes = std::max(own.card_bytes, other.card_bytes);
      own.lacks_addresses |= other.lacks_addresses;
      own.few_descriptors |= other.few_descriptors;
    }
    return own;
  }

  void exchange_addresses(const Roster& roster, size_t card_bytes) {
    std::vector<std::byte> card = process_.card();
    card.resize(card_bytes);
    const Gathered cards = group_.allgather(card);
    attempt([&] { process_.directory.learn(roster.names, cards); });
    agree_on_readiness({});  // nobody sends before everybody can answer
  }

  Process& process_;
  Collectives& group_;
  const WindowPlan& plan_;
  std::string unshared_;
  std::optional<SegmentSocket> socket_;
  std::optional<Failure> failure_;
  bool agreed_ = false;
  bool optional_segments_ = false;
  Gathered gathered_;
};

}  // namespace

std::unique_ptr<Window> make_window(Process& process, Collectives& group, const WindowPlan& plan) {
  Maker maker(process, group, plan);
  try {
    return maker.make();
  } catch (const Failure& failure) {
    if (!maker.may_do_without_segments()) throw;
    auto window = Maker(process, group, plan, failure.what()).make();
    if (process.settings.verbose && group.rank() == 0) {
      process.host.say(text("a window goes without shared memory: ", failure.what()));
    }
    return window;
  }
}

}  // namespace sluice
