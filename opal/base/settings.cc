#include "opal/base/settings.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <numeric>
#include <utility>

#include "opal/base/failure.h"

namespace sluice {
namespace {

using Kind = Parameter::Kind;
constexpr int64_t kKi = 1024;
constexpr int64_t kMi = kKi * kKi;
constexpr int64_t kGi = kMi * kKi;

struct Range {
  Kind kind;
  int64_t least = 0;
  int64_t most = 1;
  bool takes_auto = false;
  bool takes_never = false;
};

constexpr Parameter number(const char* name, int64_t Settings::*field, const char* fallback,
                           Range range, const char* help) {
  return {name,       fallback,         range.kind,        field, nullptr, range.least,
          range.most, range.takes_auto, range.takes_never, help};
}

constexpr Parameter path(const char* name, std::string Settings::*field, const char* fallback,
                         const char* help) {
  return {name, fallback, Kind::kPath, nullptr, field, 0, 0, false, false, help};
}

constexpr Parameter choice(const char* name, int64_t Settings::*field,
                           std::array<std::string_view, 3> words, const char* help) {
  return {name, words[0].data(), Kind::kChoice, field, nullptr, 0, 2, false, false, help, words};
}

constexpr Range kFlag{Kind::kFlag};

#define FIELD(name) #name, &Settings::name
constexpr std::array kParameters{
    number(FIELD(priority), "1", {Kind::kCount, 0, 1000},
           "Sluice's priority among Open MPI's osc components. The default is below that of all "
           "the others, so a job must ask for Sluice"),
    number(FIELD(enable_nonblocking_accumulate), "true", kFlag,
           "When false, an accumulate has been applied at its target when the call returns. "
           "Unset, it follows osc_ucx_enable_nonblocking_accumulate"),
    number(FIELD(outstanding_ops_flush_threshold), "0", {Kind::kCount, 0, INT32_MAX},
           "Flush a window once more than this many accumulates are outstanding; 0 leaves the "
           "bound to credits. Unset, it follows osc_ucx_outstanding_ops_flush_threshold"),
    number(FIELD(batch_bytes), "auto", {Kind::kSize, 256, 16 * kMi, true},
           "The most bytes in one batch. auto suits the transport: 120k over TCP, and 8k with UCX "
           "or 16k with libfabric on RDMA hardware. A small buffer_budget lowers it"),
    number(FIELD(max_outstanding_batches), "16", {Kind::kCount, 1, 4096},
           "How many batches for one target of one window may be unacknowledged. These are called "
           "credits"),
    number(FIELD(buffer_budget), "64M", {Kind::kSize, 16 * kKi, 64 * kGi},
           "The cap on all batch and reply buffers of a process"),
    number(
        FIELD(batch_age_us), "200", {Kind::kMicroseconds, 0, 10'000'000},
        "Microseconds without a new operation after which partial batches leave without a flush. "
        "While operations keep coming, a batch may fill for 50 times as long"),
    number(
        FIELD(batch_by_host), "true", kFlag,
        "Keep one batch for each other host, and send it to one rank there. It takes effect only "
        "if this parameter, progress_thread and shared_memory are true on all ranks of a window"),
    number(FIELD(progress_thread), "true", kFlag,
           "Run the assist thread, which serves peers while the application is outside MPI"),
    number(FIELD(progress_thread_cpu), "auto", {Kind::kCount, 0, 65535, true},
           "The operating system's number of the CPU for the assist thread. auto prefers CPUs "
           "that the job may use and no rank is bound to"),
    number(FIELD(workers), "auto", {Kind::kCount, 1, 16, true},
           "How many workers a process has. Threads that use different workers do not wait for "
           "each other. auto is 4 under MPI_THREAD_MULTIPLE, if 256 descriptors and 1G of address "
           "space are left, and else 1"),
    choice(
        FIELD(transport), {"auto", "ucx", "ofi"},
        "The library that joins hosts: UCX or libfabric (ofi). auto takes the one that drives "
        "the host's fast network. If neither does, it leaves windows that span hosts to the MPI"),
    number(FIELD(shared_memory), "true", kFlag,
           "When false, ranks on one host treat each other as remote, except in shared windows"),
    path(FIELD(backing_directory), "",
         "A folder whose file system is to hold the windows that ranks on one host share, with all "
         "their pages reserved. Unset, they are ordinary memory, taken as it is touched"),
    number(
        FIELD(rdma_threshold), "auto", {Kind::kSize, 0, 1024 * kGi, true, true},
        "Contiguous puts and gets of at least this size go by RDMA, or on one host by the "
        "kernel's single copy. auto is 16k on RDMA hardware, 32k on one host and never over TCP"),
    choice(FIELD(read_cache), {"false", "true", "check"},
           "Default of the hint sluice_read_cache: serve small gets from other hosts out of a "
           "cache. check reads every value from its target, and reports what the cache would do"),
    number(FIELD(read_cache_bytes), "64M", {Kind::kSize, 64 * kKi, 64 * kGi},
           "The cap on the read cache of a process"),
    number(FIELD(acc_single_intrinsic), "false", kFlag,
           "Default of the hint of that name: atomics on 32- and 64-bit elements use UCP's "
           "atomics. Unset, it follows osc_ucx_acc_single_intrinsic"),
    number(FIELD(no_locks), "false", kFlag,
           "Default of the hint of that name: windows refuse passive-target epochs. Unset, it "
           "follows osc_ucx_no_locks"),
    number(FIELD(stall_seconds), "60", {Kind::kSeconds, 0, 1'000'000},
           "A wait that lasts this long prints a report; 0 never reports"),
    number(FIELD(stall_abort), "false", kFlag,
           "Abort the job after a stall report, unless a rank of the window is still computing"),
    path(FIELD(report), "", "A folder in which each rank leaves its counters as JSON"),
    number(FIELD(verbose), "false", kFlag,
           "Print the transport to each peer and the CPUs of the assist thread"),
};
#undef FIELD

constexpr std::string_view kMcaPrefix = "OMPI_MCA_osc_sluice_";

std::string variable_for(std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  return "SLUICE_" + name;
}

std::string size_text(int64_t bytes) {
  for (const auto& [unit, suffix] : {std::pair{kGi, 'G'}, {kMi, 'M'}, {kKi, 'k'}}) {
    if (bytes != 0 && bytes % unit == 0) return text(bytes / unit, suffix);
  }
  return text(bytes);
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t best = std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter != to[i - 1])});
      diagonal = std::exchange(row[i], best);
    }
  }
  return row.back();
}

Quantity parse_number(const Parameter& parameter, std::string_view typed) {
  if (parameter.kind == Kind::kFlag) return {parse_flag(typed)};
  if (parameter.kind == Kind::kChoice) return {parameter.choice_of(typed)};
  const std::string word = plain_word(typed);
  if (parameter.takes_auto && word == "auto") return {Settings::kAuto};
  if (parameter.takes_never && word == "never") return {Settings::kNever};
  constexpr std::array kUnits{Unit::kNone, Unit::kBytes, Unit::kMicroseconds, Unit::kSeconds};
  const Quantity read = parse_quantity(word, kUnits[static_cast<size_t>(parameter.kind)]);
  return read.value && (read.value < parameter.least || read.value > parameter.most) ? Quantity{}
                                                                                     : read;
}

// Whoever writes a flag for a folder means no folder of that name.
std::string parse_folder(const Parameter& parameter, std::string_view typed) {
  const std::string word = plain_word(typed);
  const auto flag = word.size() == 1 && std::isalpha(static_cast<unsigned char>(word[0]))
                        ? std::nullopt
                        : parse_flag(word);
  if (flag == true) {
    fail(Cause::kArgument, "osc_sluice_", parameter.name, " is ", quote(typed),
         ", but takes a folder; for one of that name, write ./", trimmed(typed));
  }
  if (flag == false || word == "none") return "";
  if (typed.find(" # ") != std::string_view::npos && !typed.ends_with('/')) {
    fail(Cause::kArgument, "osc_sluice_", parameter.name, " is ", quote(typed),
         "; put a comment on a line of its own, or end a folder of that name with /");
  }
  return std::string(trimmed(typed));
}

}  // namespace

Settings::Settings() {
  for (const Parameter& parameter : kParameters) parameter.assign(*this, parameter.fallback);
}

std::string Parameter::range() const {
  if (kind == Kind::kFlag) return "true or false";
  if (kind == Kind::kChoice) return text(choices[0], ", ", choices[1], " or ", choices[2]);
  if (kind == Kind::kPath) return "a folder, or false";
  const auto show = [&](int64_t value) {
    return kind == Kind::kSize ? size_text(value) : text(value);
  };
  return text(show(least), " to ", show(most), takes_auto ? ", or auto" : "",
              takes_never ? ", or never" : "");
}

std::optional<int64_t> Parameter::choice_of(std::string_view typed) const {
  const auto flag = parse_flag(typed);
  const auto* found = std::ranges::find(choices, !flag   ? plain_word(typed)
                                                 : *flag ? "true"
                                                         : "false");
  return found == choices.end() ? std::nullopt : std::optional(found - choices.begin());
}

void Parameter::assign(Settings& settings, std::string_view typed) const {
  if (kind == Kind::kPath) {
    settings.*path = parse_folder(*this, typed);
    return;
  }
  const auto [value, fault] = parse_number(*this, typed);
  if (!value) {
    fail(Cause::kArgument, "osc_sluice_", name, " is ", quote(typed),
         fault ? text(": ", fault) : "", "; the valid range is ", range());
  }
  settings.*number = *value;
}

const char* Parameter::in_environment() const {
  const char* own = std::getenv(variable_for(name).c_str());
  return own ? own : std::getenv(text(kMcaPrefix, name).c_str());
}

// Other variables start with SLUICE_ too, so only those that come close count.
std::vector<std::string> misspelt_variables(bool mca_too) {
  std::vector<std::string> warnings;
  for (char** entry = environ; *entry; ++entry) {
    const std::string variable(*entry, std::strcspn(*entry, "="));
    const bool mca = variable.starts_with(kMcaPrefix);
    if (mca ? !mca_too : !plain_word(variable).starts_with("sluice_")) continue;
    const std::string typed =
        plain_word(variable.substr(mca ? kMcaPrefix.size() : variable.find('_') + 1));
    const char* nearest = nearest_parameter(typed).name;
    const std::string meant = mca ? text(kMcaPrefix, nearest) : variable_for(nearest);
    if (variable != meant && (mca || edit_distance(typed, nearest) <= 2)) {
      warnings.push_back(
          text("warning: there is no parameter ", quote(variable), "; did you mean ", meant, "?"));
    }
  }
  return warnings;
}

std::string Parameter::value_in(const Settings& settings) const {
  if (kind == Kind::kPath) return settings.*path;
  const int64_t value = settings.*number;
  if (kind == Kind::kFlag) return value ? "true" : "false";
  if (kind == Kind::kChoice) return std::string(choices[value]);
  if (value == Settings::kAuto) return "auto";
  if (value == Settings::kNever) return "never";
  return kind == Kind::kSize ? size_text(value) : text(value);
}

std::span<const Parameter> parameters() { return kParameters; }

const Parameter* find_parameter(std::string_view name) {
  const Parameter& nearest = nearest_parameter(name);
  return name == nearest.name ? &nearest : nullptr;
}

const Parameter& nearest_parameter(std::string_view misspelt) {
  // Someone who drops words from a long name means that name, however many letters are missing.
  const auto distance = [&](std::string_view name) {
    const size_t edits = edit_distance(misspelt, name);
    const bool part = misspelt.size() > 3 && name.find(misspelt) != std::string_view::npos;
    return part ? std::min<size_t>(edits, 2) : edits;
  };
  return *std::min_element(kParameters.begin(), kParameters.end(),
                           [&](auto& a, auto& b) { return distance(a.name) < distance(b.name); });
}

}  // namespace sluice
