// Runs the random programs of test/model on MPI. Arguments: FIRST_SEED COUNT [SIZE].
#include <mpi.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "../model/generator.h"
#include "../model/interpreter.h"
#include "support/mpi_op.h"

namespace {

using namespace model;

MPI_Datatype mpi_type(Element element) {
  const MPI_Datatype types[] = {MPI_INT8_T,      MPI_UINT8_T,          MPI_INT16_T,   MPI_UINT16_T,
                                MPI_INT32_T,     MPI_UINT32_T,         MPI_INT64_T,   MPI_UINT64_T,
                                MPI_BYTE,        MPI_C_BOOL,           MPI_FLOAT,     MPI_DOUBLE,
                                MPI_LONG_DOUBLE, MPI_C_DOUBLE_COMPLEX, MPI_SHORT_INT, MPI_2INT,
                                MPI_DOUBLE_INT};
  return types[static_cast<int>(element)];
}

int mpi_assertions(Assertions given) {
  return (given.no_check ? MPI_MODE_NOCHECK : 0) | (given.no_store ? MPI_MODE_NOSTORE : 0) |
         (given.no_put ? MPI_MODE_NOPUT : 0) | (given.no_precede ? MPI_MODE_NOPRECEDE : 0) |
         (given.no_succeed ? MPI_MODE_NOSUCCEED : 0);
}

MPI_Datatype vector_of(const Run& run, MPI_Datatype element) {
  MPI_Datatype vector;
  if (run.stride != -1) {
    MPI_Type_create_hvector(run.blocks, run.length, run.stride, element, &vector);
    return vector;
  }
  // Open MPI's constructor takes a stride of -1 byte to mean the element's extent.
  std::vector<MPI_Aint> offsets(run.blocks);
  for (int block = 0; block < run.blocks; block++) offsets[block] = -block;
  MPI_Type_create_hindexed_block(run.blocks, run.length, offsets.data(), element, &vector);
  return vector;
}

// Lives for one call only, so every derived type is freed in flight.
class Datatype {
 public:
  Datatype(const Layout& layout, Element element)
      : count(layout.count), type(mpi_type(element)), derived_(!layout.runs.empty()) {
    if (!derived_) return;
    std::vector<MPI_Datatype> vectors;
    std::vector<MPI_Aint> offsets;
    for (const Run& run : layout.runs) {
      vectors.push_back(vector_of(run, type));
      offsets.push_back(run.offset);
    }
    const std::vector<int> ones(vectors.size(), 1);
    MPI_Datatype joined;
    MPI_Type_create_struct(static_cast<int>(ones.size()), ones.data(), offsets.data(),
                           vectors.data(), &joined);
    MPI_Type_create_resized(joined, 0, layout.extent, &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&joined);
    for (MPI_Datatype& vector : vectors) MPI_Type_free(&vector);
  }
  Datatype(const Datatype&) = delete;
  ~Datatype() {
    if (derived_) MPI_Type_free(&type);
  }

  int count;
  MPI_Datatype type;

 private:
  bool derived_;
};

class MpiBackend final : public Backend {
 public:
  explicit MpiBackend(int rank) : rank_(rank) {}

  std::byte* open(const Program& program) override {
    const RankProgram& own = program.ranks[rank_];
    const int unit = own.displacement_unit;
    memory_.resize(own.bytes);
    std::byte* base = memory_.data();
    starts_.assign(program.ranks.size(), 0);
    switch (program.flavor) {
      case Flavor::kCreate:
        MPI_Win_create(base, own.bytes, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &win_);
        break;
      case Flavor::kAllocate:
        MPI_Win_allocate(own.bytes, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win_);
        break;
      case Flavor::kShared:
        MPI_Win_allocate_shared(own.bytes, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win_);
        break;
      case Flavor::kDynamic:
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win_);
        for (const Zone& zone : own.zones) MPI_Win_attach(win_, base + zone.offset, zone.bytes());
        MPI_Get_address(base, &starts_[rank_]);
        MPI_Allgather(MPI_IN_PLACE, 1, MPI_AINT, starts_.data(), 1, MPI_AINT, MPI_COMM_WORLD);
    }
    return base;
  }

  void issue(const Operation& operation, Buffers at) override {
    const Datatype origin(operation.origin_layout, operation.element);
    const Datatype result(operation.result_layout, operation.element);
    const Datatype there(operation.target_layout, operation.element);
    const int target = operation.target;
    const MPI_Aint where = starts_[target] + operation.displacement;
    MPI_Op op = mpi_op(operation.op);
    const auto call = [&](auto plain, auto by_request, auto... arguments) {
      if (operation.by_request)
        by_request(arguments..., win_, &requests_.emplace_back());
      else
        plain(arguments..., win_);
    };
    switch (operation.call) {
      case Call::kPut:
        call(MPI_Put, MPI_Rput, at.origin, origin.count, origin.type, target, where, there.count,
             there.type);
        break;
      case Call::kGet:
        call(MPI_Get, MPI_Rget, at.result, result.count, result.type, target, where, there.count,
             there.type);
        break;
      case Call::kAccumulate:
        call(MPI_Accumulate, MPI_Raccumulate, at.origin, origin.count, origin.type, target, where,
             there.count, there.type, op);
        break;
      case Call::kGetAccumulate:
        call(MPI_Get_accumulate, MPI_Rget_accumulate, at.origin, origin.count, origin.type,
             at.result, result.count, result.type, target, where, there.count, there.type, op);
        break;
      case Call::kFetchAndOp:
        MPI_Fetch_and_op(at.origin, at.result, there.type, target, where, op, win_);
        break;
      case Call::kCompareAndSwap:
        MPI_Compare_and_swap(at.origin, at.compare, at.result, there.type, target, where, win_);
        break;
      case Call::kLoad:
      case Call::kStore: std::abort();
    }
  }

  void synchronize(const Synchronization& sync) override {
    const int assertions = mpi_assertions(sync.assertions);
    const int requests = static_cast<int>(requests_.size());
    int done = 0;
    switch (sync.call) {
      case SyncCall::kBarrier: MPI_Barrier(MPI_COMM_WORLD); break;
      case SyncCall::kFence: MPI_Win_fence(assertions, win_); break;
      case SyncCall::kPost: with_group(MPI_Win_post, sync); break;
      case SyncCall::kStart: with_group(MPI_Win_start, sync); break;
      case SyncCall::kComplete: MPI_Win_complete(win_); break;
      case SyncCall::kWait: MPI_Win_wait(win_); break;
      case SyncCall::kTestUntilDone:
        while (!done) MPI_Win_test(win_, &done);
        break;
      case SyncCall::kLockShared:
        MPI_Win_lock(MPI_LOCK_SHARED, sync.target, assertions, win_);
        break;
      case SyncCall::kLockExclusive:
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, sync.target, assertions, win_);
        break;
      case SyncCall::kUnlock: MPI_Win_unlock(sync.target, win_); break;
      case SyncCall::kLockAll: MPI_Win_lock_all(assertions, win_); break;
      case SyncCall::kUnlockAll: MPI_Win_unlock_all(win_); break;
      case SyncCall::kFlush: MPI_Win_flush(sync.target, win_); break;
      case SyncCall::kFlushAll: MPI_Win_flush_all(win_); break;
      case SyncCall::kFlushLocal: MPI_Win_flush_local(sync.target, win_); break;
      case SyncCall::kFlushLocalAll: MPI_Win_flush_local_all(win_); break;
      case SyncCall::kSync: MPI_Win_sync(win_); break;
      case SyncCall::kWaitRequests:
        MPI_Waitall(requests, requests_.data(), MPI_STATUSES_IGNORE);
        requests_.clear();
        break;
      case SyncCall::kTestRequests:
        while (!done) MPI_Testall(requests, requests_.data(), &done, MPI_STATUSES_IGNORE);
        requests_.clear();
    }
  }

  void close() override { MPI_Win_free(&win_); }

 private:
  void with_group(decltype(MPI_Win_post) call, const Synchronization& sync) {
    MPI_Group all, group;
    MPI_Win_get_group(win_, &all);
    MPI_Group_incl(all, static_cast<int>(sync.group.size()), sync.group.data(), &group);
    call(group, mpi_assertions(sync.assertions), win_);
    if (group != MPI_GROUP_EMPTY) MPI_Group_free(&group);
    MPI_Group_free(&all);
  }

  int rank_;
  MPI_Win win_ = MPI_WIN_NULL;
  std::vector<std::byte> memory_;
  std::vector<MPI_Aint> starts_;
  std::vector<MPI_Request> requests_;
};

// A hang, or an abort on another rank, ends in SIGTERM from mpirun, and must name its seed too.
char last_words[64];

void say_last_words(int /*signal*/) {
  _exit(write(STDERR_FILENO, last_words, std::strlen(last_words)) < 0 ? 2 : 1);
}

bool on_one_host(int ranks) {
  MPI_Comm node;
  int local_ranks;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &local_ranks);
  MPI_Comm_free(&node);
  return local_ranks == ranks;
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): an exception is a failure
  if (argc < 3) {
    std::fprintf(stderr, "usage: %s FIRST_SEED COUNT [SIZE]\n", argv[0]);
    return 2;
  }
  const std::uint64_t first = std::stoull(argv[1]), count = std::stoull(argv[2]);
  Options options{.size = argc > 3 ? std::stoi(argv[3]) : 1};
  int rank, failed = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &options.ranks);
  options.one_host = on_one_host(options.ranks);
  std::signal(SIGTERM, say_last_words);

  for (std::uint64_t seed = first; seed < first + count && !failed; seed++) {
    std::snprintf(last_words, sizeof last_words, "rank %d was stopped in seed %s\n", rank,
                  std::to_string(seed).c_str());
    MpiBackend backend(rank);
    const std::string failure = run(generate(seed, options), rank, backend);
    failed = !failure.empty();
    if (failed) std::fprintf(stderr, "%s\n", failure.c_str());
    MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  if (rank == 0 && !failed) std::puts("ok");
  return failed;
}
