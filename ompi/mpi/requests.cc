#include "ompi/mpi/requests.h"

#include <sched.h>
#include <algorithm>
#include <atomic>
#include <utility>
#include "ompi/mpi/runtime.h"
#include "ompi/mpi/window.h"

namespace sluice::mpi {
namespace {

// The state of a request that the engine has yet to complete. The engine and the MPI each hold it:
// MPICH lets go of a freed request before it is complete.
struct Pending {
  void let_go() {
    if (--holders == 0) delete this;
  }

  MPI_Request request = MPI_REQUEST_NULL;
  int code = MPI_SUCCESS;
  bool reported = false;  // to a wait or a test, which a freed request never is
  std::atomic<int> holders{2};
  Pending* next = nullptr;  // in `ended`
};

// Only an application thread completes one, so while there are any, each wait and test polls.
std::atomic<long> incomplete{0};
// Those that the engine has ended where the MPI could not be told.
std::atomic<Pending*> ended{nullptr};

[[gnu::tls_model("initial-exec")]] thread_local bool under_mpi_locks = false;
// How many of Sluice's requests this thread's current wait or test has finished.
[[gnu::tls_model("initial-exec")]] thread_local int own_finished = 0;

MPI_Request start_request_for(Pending* state) {
  const auto query = [](void* state, MPI_Status* status) -> int {
    auto* pending = static_cast<Pending*>(state);
    if (pending) pending->reported = true;
    status->MPI_SOURCE = MPI_ANY_SOURCE;
    status->MPI_TAG = MPI_ANY_TAG;
    PMPI_Status_set_elements(status, MPI_BYTE, 0);
    PMPI_Status_set_cancelled(status, 0);
    return status->MPI_ERROR = pending ? pending->code : MPI_SUCCESS;
  };
  const auto release = [](void* state) -> int {
    auto* pending = static_cast<Pending*>(state);
    own_finished += !pending || pending->reported;
    if (pending) pending->let_go();
    return MPI_SUCCESS;
  };
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Grequest_start(
      query, release, [](void*, int) -> int { return MPI_SUCCESS; }, state, &request);
  return request;
}

void tell_mpi(Pending* pending) {
  PMPI_Grequest_complete(pending->request);
  --incomplete;
  pending->let_go();
}

void tell_mpi_of_ended() {
  if (!ended.load(std::memory_order_relaxed)) return;
  for (Pending* pending = ended.exchange(nullptr); pending;)
    tell_mpi(std::exchange(pending, pending->next));
}

bool any_incomplete() { return incomplete.load(std::memory_order_relaxed) > 0; }

void poll_or_yield() {
  if (poll_for_requests() == 0 && host_is_crowded()) sched_yield();
}

// Runs a wait or a test. It brings the read cache news unless all the requests that it finished,
// which `finished` counts, were Sluice's.
template <class Call, class Count>
int noting_news(Call call, Count finished) {
  const int outer = std::exchange(own_finished, 0);  // a callback may wait too
  const int code = call();
  const int own = std::exchange(own_finished, outer);
  if (code != MPI_SUCCESS || finished() > own) preload.note_news();
  return code;
}

template <auto kTest, class Count, class... Arguments>
int test_after_poll(Count finished, Arguments... arguments) {
  if (any_incomplete()) poll_or_yield();
  return noting_news([=] { return (pmpi.*kTest)(arguments...); }, finished);
}

// `test` sets its flag when the wait is over.
template <class Test, class Wait, class Count>
int wait_by_testing(Test test, Wait wait, Count finished) {
  const auto call = [=] {
    while (any_incomplete()) {
      poll_or_yield();
      int done = 0;
      if (const int code = test(&done); code != MPI_SUCCESS || done) return code;
    }
    return wait();
  };
  return noting_news(call, finished);
}

int count_active(int count, const MPI_Request* requests) {
  if (!requests || count <= 0) return 0;
  return count - static_cast<int>(std::count(requests, requests + count, MPI_REQUEST_NULL));
}

int wait_one(MPI_Request* request, MPI_Status* status) {
  return wait_by_testing([=](int* done) { return pmpi.Test(request, done, status); },
                         [=] { return pmpi.Wait(request, status); },
                         [active = count_active(1, request)] { return active; });
}

int wait_all(int count, MPI_Request* requests, MPI_Status* statuses) {
  return wait_by_testing([=](int* done) { return pmpi.Testall(count, requests, done, statuses); },
                         [=] { return pmpi.Waitall(count, requests, statuses); },
                         [active = count_active(count, requests)] { return active; });
}

int wait_any(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  return wait_by_testing(
      [=](int* done) { return pmpi.Testany(count, requests, index, done, status); },
      [=] { return pmpi.Waitany(count, requests, index, status); },
      [=] { return count > 0 && *index != MPI_UNDEFINED ? 1 : 0; });
}

// MPI_UNDEFINED is negative, and so counts as none.
int wait_some(int count, MPI_Request* requests, int* found, int* indices, MPI_Status* statuses) {
  const auto test = [=](int* done) {
    const int code = pmpi.Testsome(count, requests, found, indices, statuses);
    *done = code == MPI_SUCCESS && *found != 0;
    return code;
  };
  return wait_by_testing(
      test, [=] { return pmpi.Waitsome(count, requests, found, indices, statuses); },
      [=] { return count > 0 ? *found : 0; });
}

int test_one(MPI_Request* request, int* done, MPI_Status* status) {
  return test_after_poll<&sluice_calls::Test>(
      [=, active = count_active(1, request)] { return *done ? active : 0; }, request, done, status);
}

int test_all(int count, MPI_Request* requests, int* done, MPI_Status* statuses) {
  return test_after_poll<&sluice_calls::Testall>(
      [=, active = count_active(count, requests)] { return active > 0 && *done ? active : 0; },
      count, requests, done, statuses);
}

int test_any(int count, MPI_Request* requests, int* index, int* done, MPI_Status* status) {
  return test_after_poll<&sluice_calls::Testany>(
      [=] { return count > 0 && *done && *index != MPI_UNDEFINED ? 1 : 0; }, count, requests, index,
      done, status);
}

int test_some(int count, MPI_Request* requests, int* found, int* indices, MPI_Status* statuses) {
  return test_after_poll<&sluice_calls::Testsome>([=] { return count > 0 ? *found : 0; }, count,
                                                  requests, found, indices, statuses);
}

// These release no request, so whose they have seen cannot be told.
template <auto kGetStatus, class... Arguments>
int get_status(Arguments... arguments) {
  if (any_incomplete()) poll_or_yield();
  return pass_on<kGetStatus>(arguments...);
}

}  // namespace

MPI_Request start_request() { return start_request_for(nullptr); }

int make_request(const Window& window, void* pending, MPI_Request* request) {
  tell_mpi_of_ended();  // a program that frees its requests may never wait
  if (!pending) return PMPI_Grequest_complete(*request = start_request());
  auto* state = new Pending;
  state->request = *request = start_request_for(state);
  ++incomplete;
  const int code = sluice_notify(window.engine(), pending, state);
  if (code != MPI_SUCCESS) complete_request(state, code);
  return code;
}

void complete_request(void* waiting, int code) {
  auto* pending = static_cast<Pending*>(waiting);
  pending->code = code;
  if (!under_mpi_locks) return tell_mpi(pending);
  pending->next = ended.load();
  while (!ended.compare_exchange_weak(pending->next, pending)) continue;
}

int poll_for_requests() {
  const int events = poll_engine();
  tell_mpi_of_ended();
  return events;
}

void poll_under_mpi_locks() {
  if (std::exchange(under_mpi_locks, true)) return;
  poll_engine();
  under_mpi_locks = false;
}

void serve_requests(sluice_calls& calls) {
  calls.Wait = wait_one;
  calls.Waitall = wait_all;
  calls.Waitany = wait_any;
  calls.Waitsome = wait_some;
  calls.Test = test_one;
  calls.Testall = test_all;
  calls.Testany = test_any;
  calls.Testsome = test_some;
  calls.Request_get_status = get_status<&sluice_calls::Request_get_status>;
#if SLUICE_MPI_RELEASE >= 41
  calls.Request_get_status_all = get_status<&sluice_calls::Request_get_status_all>;
  calls.Request_get_status_any = get_status<&sluice_calls::Request_get_status_any>;
  calls.Request_get_status_some = get_status<&sluice_calls::Request_get_status_some>;
#endif
}

}  // namespace sluice::mpi
