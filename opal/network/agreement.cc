#include "opal/network/agreement.h"

#include <array>
#include <optional>

#include "opal/base/failure.h"

namespace sluice {
namespace {

// Combined by a bitwise or.
struct NetworkVotes {
  bool undecided;
  bool none;
  bool ucx;
  bool ofi;
  bool slow;
  bool insists;  // on a named transport that it does not have

  bool differ() const { return ucx && ofi; }
  bool unusable() const { return none || differ(); }
};

struct FirstVotes {
  uint32_t host_ones;  // a bit that is set in both differs between two ranks' hosts
  uint32_t host_zeros;
  bool unshared;
  bool obstacle;
  NetworkVotes network;
};

NetworkVotes vote_for(const NetworkChoice* choice) {
  NetworkVotes vote{};
  vote.undecided = !choice;
  if (!choice) return vote;
  vote.none = choice->network == Network::kNone;
  vote.ucx = choice->network == Network::kUcx;
  vote.ofi = choice->network == Network::kOfi;
  vote.slow = choice->slow && !choice->named;
  vote.insists = vote.none && choice->named;
  return vote;
}

// The lowest rank that gives true.
Rank first_rank_with(Collectives& comm, bool flag) {
  std::vector<std::byte> bits(comm.size() / 8 + 1);
  const auto bit_of = [](Rank rank) { return std::byte{1} << rank % 8; };
  if (flag) bits[comm.rank() / 8] = bit_of(comm.rank());
  comm.allreduce_or(bits);
  Rank first = 0;
  while (first < comm.size() && (bits[first / 8] & bit_of(first)) == std::byte{}) ++first;
  return first;
}

[[noreturn]] void fail_with_reason_of(Rank culprit, Collectives& comm, Cause cause,
                                      const std::string& reason) {
  struct {
    Cause cause;
    std::array<char, 1023> text;
  } told{};
  if (culprit == comm.rank()) {
    told.cause = cause;
    reason.copy(told.text.data(), told.text.size() - 1);
  }
  told = comm.combined(told);
  fail(told.cause, "on rank ", culprit, ", ", std::string(told.text.data()));
}

// What this rank has to say about the worst that was found; empty if that lies with another.
std::string network_complaint(const NetworkVotes& all, const NetworkChoice* choice) {
  const NetworkVotes own = vote_for(choice);
  if (all.none ? own.none : !all.differ() && own.slow)
    return choice->reason + ". " + choice->remedy;
  if (all.none || !all.differ() || !own.ofi) return {};
  return text("its ranks chose both UCX and libfabric (here, ", choice->reason,
              "). Give the parameter transport one value on all ranks.");
}

}  // namespace

Verdict agree_on_server(Collectives& comm, const Candidacy& own) {
  const NetworkChoice* choice = own.chosen;
  const FirstVotes first =
      comm.combined(FirstVotes{comm.host(), ~comm.host(), !own.shares_memory && comm.size() > 1,
                               own.obstacle != nullptr, vote_for(choice)});
  const auto mpi_can_serve = [&] { return !comm.combined(!own.mpi_can_serve()); };
  const auto leave_to_mpi = [&](const std::string& why) {
    const bool speaks = first_rank_with(comm, !why.empty()) == comm.rank();
    return Verdict{false, speaks ? "the MPI serves this window, as " + why : ""};
  };
  // Otherwise making the window refuses it, in its own words.
  if (first.obstacle && mpi_can_serve()) return leave_to_mpi(own.obstacle ? own.obstacle : "");
  if ((first.host_ones & first.host_zeros) == 0 && !first.unshared) return {};

  NetworkVotes all = first.network;
  NetworkChoice failed{.remedy = "The next window tries again."};
  Cause cause = Cause::kSystem;
  if (all.undecided) {
    try {
      choice = &own.choose();
    } catch (const std::exception&) {
      const Failure failure = current_failure();
      cause = failure.cause();
      failed.reason = failure.what();
      choice = &failed;
    }
    all = comm.combined(vote_for(choice));
  }
  if (!all.unusable() && !all.slow) return {};

  const std::string complaint = network_complaint(all, choice);
  if (!all.insists && mpi_can_serve()) return leave_to_mpi(complaint);
  const Rank culprit = first_rank_with(comm, !complaint.empty());
  if (all.unusable()) fail_with_reason_of(culprit, comm, cause, complaint);
  if (culprit != comm.rank()) return {};
  return {true, "warning: no other component can serve this window, so Sluice uses TCP, although " +
                    complaint};
}

}  // namespace sluice
