#include "ompi/mpi/requests.h"

#include <sched.h>
#include <atomic>
#include "ompi/mpi/runtime.h"
#include "ompi/mpi/window.h"

namespace sluice::mpi {
namespace {

struct Waiting {
  MPI_Request request;
  std::shared_ptr<int> outcome;  // MPICH releases a freed request before it is complete
};

// Only an application thread completes one, so while there are any, each wait and test polls.
std::atomic<long> incomplete{0};

bool any_incomplete() { return incomplete.load(std::memory_order_relaxed) > 0; }

void poll_or_yield() {
  if (poll_engine() == 0 && host_is_crowded()) sched_yield();
}

template <auto kTest, class... Arguments>
int test_after_poll(Arguments... arguments) {
  if (any_incomplete()) poll_or_yield();
  return (pmpi.*kTest)(arguments...);
}

// `test` sets its flag when the wait is over.
template <class Test, class Wait>
int wait_by_testing(Test test, Wait wait) {
  while (any_incomplete()) {
    poll_or_yield();
    int done = 0;
    if (const int code = test(&done); code != MPI_SUCCESS || done) return code;
  }
  return wait();
}

int wait_one(MPI_Request* request, MPI_Status* status) {
  return wait_by_testing([=](int* done) { return pmpi.Test(request, done, status); },
                         [=] { return pmpi.Wait(request, status); });
}

int wait_all(int count, MPI_Request* requests, MPI_Status* statuses) {
  return wait_by_testing([=](int* done) { return pmpi.Testall(count, requests, done, statuses); },
                         [=] { return pmpi.Waitall(count, requests, statuses); });
}

int wait_any(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  return wait_by_testing(
      [=](int* done) { return pmpi.Testany(count, requests, index, done, status); },
      [=] { return pmpi.Waitany(count, requests, index, status); });
}

int wait_some(int count, MPI_Request* requests, int* found, int* indices, MPI_Status* statuses) {
  const auto test = [=](int* done) {
    const int code = pmpi.Testsome(count, requests, found, indices, statuses);
    *done = code == MPI_SUCCESS && *found != 0;
    return code;
  };
  return wait_by_testing(test,
                         [=] { return pmpi.Waitsome(count, requests, found, indices, statuses); });
}

}  // namespace

MPI_Request start_request(const std::shared_ptr<int>& outcome) {
  const auto query = [](void* state, MPI_Status* status) -> int {
    status->MPI_SOURCE = MPI_ANY_SOURCE;
    status->MPI_TAG = MPI_ANY_TAG;
    PMPI_Status_set_elements(status, MPI_BYTE, 0);
    PMPI_Status_set_cancelled(status, 0);
    return status->MPI_ERROR = state ? **static_cast<std::shared_ptr<int>*>(state) : MPI_SUCCESS;
  };
  const auto release = [](void* state) -> int {
    delete static_cast<std::shared_ptr<int>*>(state);
    return MPI_SUCCESS;
  };
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Grequest_start(
      query, release, [](void*, int) -> int { return MPI_SUCCESS; },
      outcome ? new std::shared_ptr(outcome) : nullptr, &request);
  return request;
}

int make_request(const Window& window, void* pending, MPI_Request* request) {
  if (!pending) return PMPI_Grequest_complete(*request = start_request(nullptr));
  const auto outcome = std::make_shared<int>(MPI_SUCCESS);
  auto* waiting = new Waiting{* request = start_request(outcome), outcome};
  ++incomplete;
  const int code = sluice_notify(window.engine(), pending, waiting);
  if (code != MPI_SUCCESS) complete_request(waiting, code);
  return code;
}

void complete_request(void* waiting, int code) {
  const std::unique_ptr<Waiting> ended(static_cast<Waiting*>(waiting));
  *ended->outcome = code;
  PMPI_Grequest_complete(ended->request);
  --incomplete;
}

void serve_requests(sluice_calls& calls) {
  calls.Wait = wait_one;
  calls.Waitall = wait_all;
  calls.Waitany = wait_any;
  calls.Waitsome = wait_some;
  calls.Test = test_after_poll<&sluice_calls::Test>;
  calls.Testall = test_after_poll<&sluice_calls::Testall>;
  calls.Testany = test_after_poll<&sluice_calls::Testany>;
  calls.Testsome = test_after_poll<&sluice_calls::Testsome>;
  calls.Request_get_status = test_after_poll<&sluice_calls::Request_get_status>;
#if SLUICE_MPI_RELEASE >= 41
  calls.Request_get_status_all = test_after_poll<&sluice_calls::Request_get_status_all>;
  calls.Request_get_status_any = test_after_poll<&sluice_calls::Request_get_status_any>;
  calls.Request_get_status_some = test_after_poll<&sluice_calls::Request_get_status_some>;
#endif
}

}  // namespace sluice::mpi
