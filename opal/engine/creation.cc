#include "opal/engine/creation.h"

#include <algorithm>
#include <bit>

#include "opal/base/limits.h"

namespace sluice {
namespace {

// Each step that can fail on one rank alone is followed by a collective that says so.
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
    if (plan_.flavor == Flavor::kAllocate || plan_.flavor == Flavor::kShared || many_ranks())
      socket_.emplace();
    WindowGroup group = survey_group();
    const std::string warning = warning_for(group);
    if (plan_.front_end_bytes)
      group.front_end_bytes = plan_.front_end_bytes(group.local_ranks.size());
    Descriptor segment;
    if (group.any_segment) {
      segment = share_segment(group, process_.settings.backing_directory,
                              [&] { return HostMemory::segment_bytes(group); });
    }
    if (!group.routes) group.hosts = std::vector<GroupHost>();
    if (group.flavor == Flavor::kAllocate && plan_.base && group.local_ranks.size() == 1) {
      group.flavor = Flavor::kCreate;
    }

    // The window serves messages before any peer can learn that it is ready.
    std::unique_ptr<Window> window;
    Readiness own{};
    attempt([&] {
      if (group.needs_transport()) {
        process_.workers.start();
        process_.workers.directory().note_on_host(group.on_host);
        own.address_bytes = process_.workers.address_list().size();
        own.lacks_addresses = !process_.workers.directory().knows_all(group.names);
        // TCP takes up to two for each peer that it meets, and the program may open some.
        constexpr uint32_t kMostCounted = 1024;
        const uint32_t needed = std::min(2 * group.size() * group.workers + 64, kMostCounted);
        own.few_descriptors = own.lacks_addresses && find_shortage(needed, 0) != Shortage::kNone;
      }
      HostMemory mapped =
          group.local_ranks.size() > 1
              ? HostMemory(group, segment, !process_.settings.backing_directory.empty())
              : HostMemory(group, plan_.base);
      window = std::make_unique<Window>(process_, std::move(group), std::move(mapped), plan_.label);
      window->open(plan_.make_rules ? plan_.make_rules(*window) : nullptr);
    });
    own.warns = !warning.empty();
    if (comm_.rank() == 0) own.run = process_.identity.started;
    const Readiness most = agree(own);
    if (comm_.size() == process_.identity.job_ranks && process_.run == 0) process_.run = most.run;
    if (most.warns && lowest_with(own.warns) == comm_.rank()) process_.warn_once(warning);
    if (most.few_descriptors) process_.peers_short_of_descriptors = true;
    if (most.lacks_addresses) exchange_addresses(window->group, most.address_bytes);
    process_.windows.add(*window);
    process_.start_reporting();
    return window;
  }

 private:
  // Combined by a bitwise or.
  struct Readiness {
    uint64_t run;
    uint32_t address_bytes;
    bool lacks_addresses;
    bool few_descriptors;
    bool failed;
    bool warns;
  };

  // Memory for a table over all ranks. One rank of those that share it writes it.
  struct Table {
    std::shared_ptr<std::byte> memory;
    bool writes = false;
  };

  bool many_ranks() const { return comm_.size() > process_.settings.few_ranks; }
  bool shares_tables(const WindowGroup& group) const { return many_ranks() && group.shares_host; }

  template <class Step>
  void attempt(Step step) {
    try {
      if (!failure_) step();
    } catch (const std::exception&) {
      failure_ = current_failure();
    }
  }

  Gather gather(Bytes own) { return {comm_, own, process_.settings.gather_bytes}; }

  // Also a barrier.
  Readiness agree(Readiness own) {
    own.failed = failure_.has_value();
    const Readiness all = comm_.combined(own);
    if (all.failed) fail_together();
    return all;
  }

  Rank lowest_with(bool flag) {
    const std::byte own{flag};
    Rank lowest = comm_.size();
    gather({&own, 1}).for_each([&](Rank rank, Bytes part) {
      if (part[0] != std::byte{}) lowest = std::min(lowest, rank);
    });
    return lowest;
  }

  std::string warning_for(const WindowGroup& group) const {
    const char* lone = plan_.scattered && !group.scattered             ? "alloc_shared_noncontig"
                       : plan_.native_atomics && !group.native_atomics ? "acc_single_intrinsic"
                                                                       : nullptr;
    if (!lone) return plan_.warning;
    return text(plan_.warning, plan_.warning.empty() ? "" : "; ", "the hint ", lone,
                " is ignored: not all ranks set it");
  }

  [[noreturn]] void fail_together() {
    const Rank culprit = lowest_with(failure_.has_value());
    struct {
      Cause cause;
      std::array<char, 511> text;
    } reason{};
    if (failure_ && culprit == comm_.rank()) {
      reason.cause = failure_->cause();
      std::string_view(failure_->what()).copy(reason.text.data(), reason.text.size() - 1);
    }
    reason = comm_.combined(reason);
    agreed_ = true;
    fail(reason.cause, "on rank ", culprit, ", ", std::string(reason.text.data()));
  }

  CreationInfo own_info() {
    const Settings& settings = process_.settings;
    CreationInfo own{};
    own.name = process_.identity.name;
    own.host = comm_.host();
    own.socket = socket_ ? socket_->address() : 0;
    own.bytes = plan_.bytes;
    own.key = process_.draw_window_key();
    own.unit = plan_.unit;
    own.batch_bytes = process_.workers.batch_bytes();
    own.alignment_log2 = std::countr_zero(plan_.alignment);
    own.workers = process_.workers.planned();
    own.version = wire::kVersion;
    own.shares_memory = settings.shared_memory != 0;
    own.scattered = plan_.scattered;
    own.native_atomics = plan_.native_atomics;
    own.failed = failure_.has_value();
    // A partner that computed without the assist thread would hold up two other ranks.
    own.routes = settings.batch_by_host && (settings.progress_thread || settings.always_polls);
    return own;
  }

  WindowGroup survey_group() {
    const CreationInfo own = own_info();
    Gather infos = gather(std::as_bytes(std::span(&own, 1)));
    GroupSurvey survey(own, comm_.rank(), plan_.flavor, unshared_);
    bool failed = false;
    infos.for_each([&](Rank rank, Bytes part) {
      const auto info = load<CreationInfo>(part.data());
      failed |= info.failed;
      survey.add(rank, info);
    });
    if (failed) fail_together();
    survey.end_first_pass();
    const WindowGroup& group = survey.group;
    sockets_ = std::move(survey.sockets);
    hosts_ = group.hosts.size();
    optional_segments_ =
        shares_tables(group) || (group.any_segment && plan_.flavor == Flavor::kAllocate);
    if (survey.table_bytes() > 0) {
      const Table table = make_table(group, survey.table_bytes());
      survey.begin_second_pass(table.memory, table.writes);
      infos.for_each(
          [&](Rank rank, Bytes part) { survey.tabulate(rank, load<CreationInfo>(part.data())); });
      if (shares_tables(group)) agree({});
    }
    return std::move(survey.group);
  }

  // The first rank of each host makes the segment, and sends it to the others.
  template <class Size>
  Descriptor share_segment(const WindowGroup& group, const std::string& directory, Size bytes) {
    struct Notice {
      std::array<std::byte, sizeof(SegmentHandle)> handle;
      bool failed;
    };
    std::vector<Notice> notices(hosts_);
    Notice& ours = notices[group.own_host];
    const bool makes = group.host_ranks[0] == group.rank;
    Descriptor segment;
    attempt([&] {
      if (!makes || group.host_ranks.size() == 1) return;
      segment = make_segment(directory, bytes());
      store(&ours.handle, handle_of(segment));
      for (const uint64_t other : std::span(sockets_).subspan(1))
        SegmentSocket::send(segment, other);
    });
    ours.failed = failure_.has_value();
    comm_.allreduce_or(std::as_writable_bytes(std::span(notices)));
    if (std::ranges::any_of(notices, &Notice::failed)) fail_together();
    if (!makes) attempt([&] { segment = socket_->receive(load<SegmentHandle>(&ours.handle)); });
    return segment;
  }

  // Without memory after a failure.
  Table make_table(const WindowGroup& group, uint64_t bytes) {
    const Descriptor segment =
        shares_tables(group) ? share_segment(group, {}, [=] { return bytes; }) : Descriptor();
    Table table;
    attempt([&] {
      if (segment.number() < 0) {
        const auto words = std::make_shared<std::vector<uint64_t>>(bytes / sizeof(uint64_t) + 1);
        table = {{words, reinterpret_cast<std::byte*>(words->data())}, true};
      } else {
        const auto mapping = std::make_shared<Mapping>(bytes, 1, segment);
        table = {{mapping, mapping->start()}, group.host_ranks[0] == group.rank};
      }
    });
    return table;
  }

  void exchange_addresses(const WindowGroup& group, size_t address_bytes) {
    Directory& directory = process_.workers.directory();
    std::vector<std::byte> own = process_.workers.address_list();
    own.resize(address_bytes);
    if (many_ranks()) {
      const Table table = make_table(group, AddressTable::bytes(group.size(), address_bytes));
      AddressTable all(table.memory, group.size(), address_bytes);
      gather(own).for_each([&](Rank rank, Bytes list) {
        if (table.writes) all.set(rank, group.names[rank], list);
      });
      if (table.writes) all.sort();
      agree({});
      attempt([&] {
        if (!directory.knows_all(group.names)) directory.learn(std::move(all));
      });
    } else {
      gather(own).for_each([&](Rank rank, Bytes list) {
        attempt([&] { directory.learn(group.names[rank], list); });
      });
    }
    agree({});  // nobody sends before everybody can answer
  }

  Process& process_;
  Collectives& comm_;
  const WindowPlan& plan_;
  std::string unshared_;
  std::optional<SegmentSocket> socket_;
  std::optional<Failure> failure_;
  bool agreed_ = false;
  bool optional_segments_ = false;
  size_t hosts_ = 0;
  std::vector<uint64_t> sockets_;  // of the host's ranks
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
      process.runtime.log(text("a window goes without shared memory: ", failure.what()));
    }
    return window;
  }
}

}  // namespace sluice
