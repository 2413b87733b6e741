// The ranks survey each other, share a segment on each host if the flavor has one, and make their
// windows. Those that have not met before then exchange addresses. If sharing memory fails
// anywhere, all begin again without it.
#include "opal/engine/creation.h"

#include <algorithm>
#include <bit>

#include "opal/base/limits.h"
#include "opal/engine/addresses.h"

namespace sluice {
namespace {

// A network's name as a number, so that ranks can compare theirs.
uint64_t packed_name(std::string_view name) {
  uint64_t packed = 0;
  name.copy(reinterpret_cast<char*>(&packed), sizeof packed - 1);
  return packed;
}

class Maker {
 public:
  Maker(Process& process, Collectives& comm, const WindowPlan& plan, Unshared unshared)
      : process_(process),
        comm_(comm),
        plan_(plan),
        unshared_(std::move(unshared)),
        ranks_(comm, process.settings.gather_bytes, plan.refusal) {}

  // After make() has failed: what all ranks might succeed without, or null.
  std::string Unshared::*dispensable() const {
    return ranks_.failed_together() ? dispensable_ : nullptr;
  }

  std::unique_ptr<Window> make() {
    if (comm_.size() > kMaxRanks) {
      fail(Cause::kArgument, "a window has at most ", kMaxRanks, " ranks");
    }
    ranks_.attempt([&] {
      if (comm_.threads()) process_.workers.expect_threads();
    });
    WindowGroup group = survey_group();
    const std::string warning = warning_for(group);
    if (plan_.front_end_bytes)
      group.front_end_bytes = plan_.front_end_bytes(group.local_ranks.size());
    Descriptor segment;
    if (group.any_segment) {
      segment = host_.share(group, [&] {
        return make_segment(process_.settings.backing_directory, HostMemory::segment_bytes(group));
      });
    }
    if (!group.routes) group.hosts = std::vector<GroupHost>();
    if (group.flavor == Flavor::kAllocate && plan_.base && group.local_ranks.size() == 1) {
      group.flavor = Flavor::kCreate;
    }

    // The window serves messages before any peer can learn that it is ready.
    std::unique_ptr<Window> window;
    Readiness own{};
    ranks_.attempt([&] {
      HostMemory mapped =
          group.local_ranks.size() > 1
              ? HostMemory(group, segment, !process_.settings.backing_directory.empty())
              : HostMemory(group, plan_.base);
      segment = Descriptor();
      if (group.needs_transport()) own = start_transports(group);
      window = std::make_unique<Window>(process_, std::move(group), std::move(mapped), plan_.label);
      window->open(plan_.make_rules ? plan_.make_rules(*window) : nullptr);
    });
    own.warns = !warning.empty();
    if (comm_.rank() == 0) own.run = process_.identity.started;
    const Readiness most = ranks_.agree(own);
    if (most.network & most.not_network) fail_for_two_networks(own.network);
    exchange_addresses(window->group(), most);
    if (comm_.size() == process_.identity.job_ranks && process_.run == 0) process_.run = most.run;
    if (most.warns && ranks_.lowest_with(own.warns) == comm_.rank()) process_.warn_once(warning);
    if (most.few_descriptors) process_.peers_short_of_descriptors = true;
    process_.windows.add(*window);
    process_.start_reporting();
    return window;
  }

 private:
  // Combined by a bitwise or.
  struct Readiness {
    uint64_t run;
    uint64_t network;
    uint64_t not_network;  // so a bit that is in both differs between two ranks
    uint32_t address_bytes;
    bool lacks_addresses;
    bool lacks_mailboxes;
    bool few_descriptors;
    bool warns;
  };

  bool many_ranks() const { return comm_.size() > process_.settings.few_ranks; }

  std::string warning_for(const WindowGroup& group) const {
    const char* lone = plan_.scattered && !group.scattered               ? "alloc_shared_noncontig"
                       : plan_.native_atomics && !group.single_intrinsic ? "acc_single_intrinsic"
                                                                         : nullptr;
    if (!lone) return plan_.warning;
    return text(plan_.warning, plan_.warning.empty() ? "" : "; ", "the hint ", lone,
                " is ignored: not all ranks set it");
  }

  CreationInfo own_info() {
    const Settings& settings = process_.settings;
    const bool shares = plan_.flavor == Flavor::kAllocate || plan_.flavor == Flavor::kShared;
    CreationInfo own{};
    own.name = process_.identity.name;
    own.host = comm_.host();
    own.socket = shares || many_ranks() ? host_.own_socket() : 0;
    own.bytes = plan_.bytes;
    own.key = process_.draw_window_key();
    own.unit = plan_.unit;
    own.batch_bytes = process_.workers.batch_bytes();
    own.alignment_log2 = std::countr_zero(plan_.alignment);
    own.workers = process_.workers.planned();
    own.version = wire::kVersion;
    own.shares_memory = settings.shared_memory != 0;
    own.mailboxes = process_.workers.offers_mailboxes();
    own.scattered = plan_.scattered;
    own.single_intrinsic = plan_.native_atomics;
    own.failed = ranks_.failed_here();
    // A partner that computed without the assist thread would hold up two other ranks.
    own.routes = settings.batch_by_host && (settings.progress_thread || settings.always_polls);
    return own;
  }

  WindowGroup survey_group() {
    const CreationInfo own = own_info();
    Gather infos = ranks_.gather(std::as_bytes(std::span(&own, 1)));
    GroupSurvey survey(own, comm_.rank(), plan_.flavor, unshared_);
    bool failed = false;
    infos.for_each([&](Rank rank, Bytes part) {
      const auto info = load<CreationInfo>(part.data());
      failed |= info.failed;
      survey.add(rank, info);
    });
    if (failed) ranks_.fail_together();
    survey.end_first_pass(survey.wants_native_atomics() && all_networks_have_atomics());
    const WindowGroup& group = survey.group;
    host_.learn_sockets(std::move(survey.sockets));
    const bool shares_tables = many_ranks() && group.shares_host;
    if (shares_tables || (group.any_segment && plan_.flavor == Flavor::kAllocate)) {
      dispensable_ = &Unshared::segments;
    }
    if (survey.table_bytes() > 0) {
      const Table table = host_.make_table(group, survey.table_bytes(), shares_tables);
      survey.begin_second_pass(table.memory, table.writes);
      infos.for_each(
          [&](Rank rank, Bytes part) { survey.tabulate(rank, load<CreationInfo>(part.data())); });
      if (shares_tables) ranks_.agree();
    }
    return std::move(survey.group);
  }

  bool all_networks_have_atomics() {
    bool lacks = false;
    ranks_.attempt([&] {
      process_.workers.start_network();
      lacks = !process_.workers.transports().network()->has_atomics();
    });
    return !ranks_.agree(lacks);
  }

  // Shared memory starts later, as that takes all ranks of the host.
  Readiness start_transports(WindowGroup& group) {
    WorkerPool& workers = process_.workers;
    Directory& directory = workers.directory();
    Readiness own{};
    if (group.needs_network()) {
      group.transport = workers.start_network();
      own.network = packed_name(group.transport);
      own.not_network = ~own.network;
      own.address_bytes = workers.address_list(Medium::kNetwork).size();
      own.lacks_addresses = !directory.knows_all(group.names);
      // TCP takes up to two for each peer that it meets, and the program may open some.
      constexpr uint32_t kMostCounted = 1024;
      const uint32_t needed = std::min(2 * group.size() * group.workers + 64, kMostCounted);
      own.few_descriptors = own.lacks_addresses && find_shortage(needed, 0) != Shortage::kNone;
    }
    workers.start();
    directory.note_on_host(group.on_host);
    own.lacks_mailboxes =
        group.mailboxes && group.on_host.size() > 1 && !directory.knows_mailboxes(group.on_host);
    return own;
  }

  void exchange_addresses(const WindowGroup& group, const Readiness& most) {
    if (most.lacks_addresses) {
      exchange_network_addresses(process_, ranks_, host_, group, most.address_bytes);
    }
    dispensable_ = &Unshared::mailboxes;
    if (most.lacks_mailboxes) exchange_mailboxes(process_.workers, ranks_, host_, group);
  }

  [[noreturn]] void fail_for_two_networks(uint64_t own) {
    uint64_t first = 0;
    std::string difference;
    ranks_.for_each(own, [&](Rank rank, uint64_t its) {
      if (rank == 0) first = its;
      if (its == first || !difference.empty()) return;
      difference = text("rank 0 uses ", reinterpret_cast<const char*>(&first), " and rank ", rank,
                        " uses ", reinterpret_cast<const char*>(&its));
    });
    fail(Cause::kSystem, "the ranks use different networks: ", difference,
         "; give all the same osc_sluice_transport");
  }

  Process& process_;
  Collectives& comm_;
  const WindowPlan& plan_;
  const Unshared unshared_;
  Agreement ranks_;
  HostSharing host_{ranks_};
  std::string Unshared::*dispensable_ = nullptr;
};

}  // namespace

std::unique_ptr<Window> make_window(Process& process, Collectives& comm, const WindowPlan& plan) {
  for (Unshared unshared;;) {
    Maker maker(process, comm, plan, unshared);
    try {
      auto window = maker.make();
      const std::string& why = unshared.segments.empty() ? unshared.mailboxes : unshared.segments;
      if (process.settings.verbose && comm.rank() == 0 && !why.empty()) {
        process.runtime.log("a window goes without shared memory: " + why);
      }
      return window;
    } catch (const Failure& failure) {
      if (const auto reason = maker.dispensable(); reason && (unshared.*reason).empty()) {
        unshared.*reason = failure.what();
      } else if (unshared.mailboxes.empty()) {
        throw;
      } else {
        fail(failure.cause(), failure.what(), "; and before that, ", unshared.mailboxes);
      }
    }
  }
}

}  // namespace sluice
