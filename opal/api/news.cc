#include "opal/api/news.h"

#include <dlfcn.h>

namespace sluice {
namespace {

std::atomic<News*> listener{nullptr};

void note_news() {
  if (News* news = listener.load(std::memory_order_acquire)) news->note();
}

template <class Result>
auto find_reporter(const char* name) {
  return reinterpret_cast<Result (*)(void (*)())>(dlsym(RTLD_DEFAULT, name));
}

}  // namespace

const char* listen_for_news(News& news) {
  listener = &news;
  const auto report_mpi = find_reporter<bool>("sluice_report_mpi_news");
  if (!report_mpi) {
    return "without libsluice-mpi.so, Sluice does not see the program's messages and collectives; "
           "start the job with `sluice run --read-cache`";
  }
  if (dlsym(RTLD_DEFAULT, "shmem_init")) {
    const auto report_shmem = find_reporter<const std::atomic<int>*>("sluice_report_shmem_news");
    if (!report_shmem) {
      return "without libsluice-shmem.so, Sluice does not see OpenSHMEM's collectives; start the "
             "job with `sluice run --read-cache`";
    }
    news.count_library_calls_in(report_shmem(note_news));
  }
  return report_mpi(note_news)
             ? nullptr
             : "libsluice-mpi.so does not see all calls of this MPI, as it was built "
               "for another, or comes after it";
}

void stop_listening_for_news() { listener = nullptr; }

}  // namespace sluice
