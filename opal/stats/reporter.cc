#include "opal/stats/reporter.h"

#include <fcntl.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "opal/base/signals_blocked.h"
#include "opal/memory/mapping.h"

namespace sluice {
namespace {

[[noreturn]] void fail_to_write(const std::string& path) {
  const int error = errno;
  fail(Cause::kSystem, "cannot write the report ", quote(path), ": ", std::strerror(error));
}

}  // namespace

Reporter::Reporter(Runtime& runtime, std::string folder, std::string stem, Render render)
    : runtime_(runtime),
      folder_(std::move(folder)),
      stem_(std::move(stem)),
      render_(std::move(render)) {
  save();
  const SignalsBlocked blocked;
  thread_ = std::thread([this] { run(); });
  pthread_setname_np(thread_.native_handle(), "sluice-report");
}

Reporter::~Reporter() {
  {
    const std::lock_guard guard(mutex_);
    ending_.finished = true;
  }
  finishing_.notify_one();
  thread_.join();
  save();
}

void Reporter::note_trouble(const std::string& message, bool stall) {
  const std::lock_guard guard(mutex_);
  if (!stall && !ending_.trouble.empty()) return;
  ending_.trouble = message;
  save();
}

void Reporter::run() {
  using namespace std::chrono_literals;
  std::unique_lock lock(mutex_);
  for (auto pause = 250ms;
       !finishing_.wait_for(lock, pause, [this] { return ending_.finished; });) {
    save();
    pause = std::min(2 * pause, 60'000ms);
  }
}

void Reporter::claim_path() {
  std::error_code ignored;  // opening the file fails too, and says why
  std::filesystem::create_directories(folder_, ignored);
  for (int number = 1; path_.empty(); ++number) {
    const std::string path =
        text(folder_, '/', stem_, number > 1 ? text('-', number) : "", ".json");
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file.number() < 0 && errno != EEXIST) fail_to_write(path);
    if (file.number() >= 0) path_ = path;
  }
}

// By renaming, so that a kill leaves a whole file.
void Reporter::save() {
  try {
    if (path_.empty()) claim_path();
    const std::string part = std::filesystem::path(path_).replace_extension(".part");
    std::ofstream file(part);
    file << render_(ending_);
    file.close();
    if (!file || std::rename(part.c_str(), path_.c_str()) != 0) fail_to_write(path_);
  } catch (const std::exception& error) {
    if (!std::exchange(warned_, true)) runtime_.log(text("warning: ", error.what()));
  }
}

}  // namespace sluice
