// What the engine needs from the runtime that loaded it, or from a simulation of one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "opal/base/failure.h"
#include "opal/base/news.h"
#include "opal/base/values.h"

namespace sluice {

// A front end's handle for an operation whose end it wants to hear of.
struct Request;

struct Identity {
  ProcessName name = 0;
  uint32_t job_ranks = 1;
  std::string host_name;  // only for reports
  bool threads = false;   // several application threads may call at once, from the start
  bool crowded = false;   // the host runs more ranks than it has CPUs for them
  uint32_t host_ranks = 1;
  bool runtime_polls = true;  // the runtime polls the engine while it waits
  Nanos started = 0;          // since 1970
};

class Runtime {
 public:
  virtual ~Runtime() = default;

  // Any thread may call these.
  virtual Nanos now() = 0;
  // Quicker to read, and may lag by some milliseconds.
  virtual Nanos coarse_now() { return now(); }
  virtual void log(const std::string& line) = 0;

  // Only application threads call these, and with no lock held.
  virtual void poll() = 0;
  virtual void yield() = 0;
  virtual void complete(Request* request, Cause outcome) = 0;
  virtual void abort_job() = 0;
  // Has the calls of the MPI and of OpenSHMEM note their news from now on. Returns null, or why
  // they cannot.
  virtual const char* report_news(News& /*news*/) { return nullptr; }
  // The CPUs nearest to this rank that the job may use and no rank is bound to.
  virtual std::vector<uint32_t> spare_cpus() { return {}; }
};

// The application's call that this thread is serving, for messages.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local const char* current_call = "";

}  // namespace sluice
