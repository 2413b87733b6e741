// Keeps a rank's report file up to date. A job may be killed at any moment, so a thread writes the
// file as the job runs: soon at first, and then once a minute.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "opal/stats/report.h"

namespace sluice {

// Any application thread may call anything, with none of the engine's locks held.
class Reporter {
 public:
  using Render = std::function<std::string(const Ending&)>;

  // `stem` is the file's name without ".json". A file that has that name already is left alone.
  Reporter(Runtime& runtime, std::string folder, std::string stem, Render render);
  // Writes the last report.
  ~Reporter();

  // Writes at once for a stall, and for the first error, as the job may be aborted next.
  void note_trouble(const std::string& message, bool stall);

 private:
  void run();
  void save();
  void claim_path();

  Runtime& runtime_;
  const std::string folder_;
  const std::string stem_;
  const Render render_;
  std::mutex mutex_;
  std::condition_variable finishing_;
  Ending ending_;
  std::string path_;
  bool warned_ = false;
  std::thread thread_;
};

}  // namespace sluice
