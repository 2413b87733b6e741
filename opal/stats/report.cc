#include "opal/stats/report.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <locale>

namespace sluice {
namespace {

constexpr int kFormatVersion = 1;

double seconds(Nanos time) { return static_cast<double>(time) / kSecond; }

void write_counters(std::ostream& out, const Totals& totals, size_t count) {
  out << "\"counters\":{";
  for (size_t i = 0; i < count; ++i) {
    out << (i ? "," : "") << quote(kCounterTable[i].name) << ':' << totals.all[i];
  }
  out << '}';
}

void write_window(std::ostream& out, const WindowSummary& window) {
  out << "\n{\"id\":" << quote(window.id) << ",\"name\":" << quote(window.name)
      << ",\"flavor\":" << quote(window.flavor) << ",\"ranks\":" << window.ranks
      << ",\"bytes\":" << window.bytes << ",\"instances\":" << window.instances
      << ",\"seconds\":" << seconds(window.lifetime) << ',';
  if (!window.unshared.empty()) out << "\"unshared\":" << quote(window.unshared) << ',';
  write_counters(out, window.totals, kWindowCounters);
  out << ",\"traffic\":[";
  const char* separator = "";
  for (const auto& [target, traffic] : window.traffic) {
    out << separator << '[' << target << ',' << traffic.operations << ',' << traffic.bytes << ']';
    separator = ",";
  }
  out << "]}";
}

}  // namespace

void Report::add(WindowSummary window) {
  if (windows_.size() <= kListedWindows) {
    if (windows_.size() == kListedWindows) {
      window.id = "others";
      window.name.clear();
    }
    windows_.push_back(std::move(window));
    return;
  }
  WindowSummary& others = windows_.back();
  ++others.instances;
  if (others.unshared.empty()) others.unshared = window.unshared;
  others.ranks = std::max(others.ranks, window.ranks);
  others.bytes += window.bytes;
  others.lifetime += window.lifetime;
  others.totals += window.totals;
  for (const auto& [target, traffic] : window.traffic) {
    others.traffic[target].operations += traffic.operations;
    others.traffic[target].bytes += traffic.bytes;
  }
}

std::string Report::json(const Identity& identity, const Settings& settings, Nanos lifetime,
                         const Totals& totals) const {
  std::ostringstream out;
  out.imbue(std::locale::classic());  // the application's locale may group digits
  out << R"({"format":"sluice-report","version":)" << kFormatVersion << R"(,"job":")"
      << (identity.name >> 32) << R"(","rank":)" << job_rank(identity.name)
      << ",\"ranks\":" << identity.job_ranks << ",\"host\":" << quote(identity.host_name)
      << ",\"seconds\":" << seconds(lifetime) << ",\n\"parameters\":{";
  const char* separator = "";
  for (const Parameter& parameter : parameters()) {
    out << separator << quote(parameter.name) << ':' << quote(parameter.value_in(settings));
    separator = ",";
  }
  out << "},\n";
  write_counters(out, totals, kCounterTable.size());
  out << ",\n\"windows\":[";
  for (const WindowSummary& window : windows_) {
    if (&window != windows_.data()) out << ',';
    write_window(out, window);
  }
  out << "]}\n";
  return out.str();
}

void save_report(const std::string& folder, ProcessName name, const std::string& json) {
  std::error_code ignored;  // opening the file fails too, and says why
  std::filesystem::create_directories(folder, ignored);
  const std::string path = folder + "/sluice-" + std::to_string(name >> 32) + "-" +
                           std::to_string(job_rank(name)) + ".json";
  std::ofstream file(path);
  if (!(file << json << std::flush)) {
    const int error = errno;
    fail(Cause::kSystem, "cannot write the report ", quote(path), ": ", std::strerror(error));
  }
}

}  // namespace sluice
