// The parameters: one table for registration, parsing and the manual.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "opal/base/typed_values.h"

namespace sluice {

// Plain numbers, flags too, so that the table can point at any of them.
struct Settings {
  static constexpr int64_t kAuto = -1;
  static constexpr int64_t kNever = INT64_MAX;

  enum : int64_t { kAnyNetwork, kUcx, kOfi };           // of `transport`
  enum : int64_t { kCacheOff, kCacheOn, kCacheCheck };  // of `read_cache`

  Settings();  // the table's defaults

  int64_t priority{};
  int64_t enable_nonblocking_accumulate{};
  int64_t outstanding_ops_flush_threshold{};
  int64_t batch_bytes{};
  int64_t max_outstanding_batches{};
  int64_t buffer_budget{};
  int64_t batch_age_us{};
  int64_t batch_by_host{};
  int64_t progress_thread{};
  int64_t progress_thread_cpu{};
  int64_t workers{};
  int64_t transport{};
  int64_t shared_memory{};
  std::string backing_directory;
  int64_t rdma_threshold{};
  int64_t read_cache{};
  int64_t read_cache_bytes{};
  int64_t acc_single_intrinsic{};
  int64_t no_locks{};
  int64_t stall_seconds{};
  int64_t stall_abort{};
  std::string report;
  int64_t verbose{};

  // No parameters, but for tests. The same on all ranks.
  uint32_t first_sequence = 0;
  uint32_t few_ranks = 256;         // tables over more ranks than this are kept once a host
  uint32_t gather_bytes = 1 << 18;  // the most that one step of a gather holds
  uint32_t stream_after = 16;       // accumulates on a local peer, with no flush
  bool always_polls = false;        // so a rank can be a partner without the assist thread
};

struct Parameter {
  enum class Kind : uint8_t { kCount, kSize, kMicroseconds, kSeconds, kFlag, kPath, kChoice };

  const char* name;
  const char* fallback;
  Kind kind;
  int64_t Settings::*number;
  std::string Settings::*path;
  int64_t least;
  int64_t most;
  bool takes_auto;
  bool takes_never;
  const char* help;
  std::array<std::string_view, 3> choices{};  // the words for the values 0, 1 and 2

  std::string range() const;
  // For a choice: the value of a word. Any way to write a flag means true or false.
  std::optional<int64_t> choice_of(std::string_view typed) const;
  // Fails with a message that names the range.
  void assign(Settings& settings, std::string_view typed) const;
  // SLUICE_NAME, or else OMPI_MCA_osc_sluice_name, or null.
  const char* in_environment() const;
  std::string value_in(const Settings& settings) const;
};

std::span<const Parameter> parameters();
const Parameter* find_parameter(std::string_view name);
const Parameter& nearest_parameter(std::string_view misspelt);

// A warning for each variable that is meant for a parameter, and names none. The components
// check Open MPI's variables themselves, with its files and its command line.
std::vector<std::string> misspelt_variables(bool mca_too);

}  // namespace sluice
