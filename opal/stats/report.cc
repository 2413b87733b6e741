#include "opal/stats/report.h"

#include <sys/stat.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <locale>
#include <utility>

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

// The time of the file lets a reader tell that it has been built again since.
void write_place(std::ostream& out, const CodePlace& place, const Provenance& provenance) {
  const std::filesystem::path path = std::filesystem::path(provenance.folder) / place.file;
  std::error_code ignored;
  struct stat status {};
  stat(path.c_str(), &status);
  out << "\"file\":" << quote(std::filesystem::canonical(path, ignored).string())
      << ",\"modified\":" << status.st_mtime << ",\"address\":" << place.address;
}

void write_sites(std::ostream& out, const WindowSummary& window, const Provenance& provenance) {
  if (!window.made_at.file.empty()) {
    out << "\"made_at\":{";
    write_place(out, window.made_at, provenance);
    out << "},";
  }
  out << "\"sites\":[";
  const char* separator = "";
  for (const auto& [site, cost] : window.sites) {
    if (site.place.file.empty()) continue;
    out << std::exchange(separator, ",") << "\n {";
    write_place(out, site.place, provenance);
    out << ",\"call\":" << quote(site.call)
        << ",\"wait\":" << quote(kCounterTable[static_cast<size_t>(site.timer)].name)
        << ",\"waits\":" << std::llround(cost.waits) << ",\"seconds\":" << cost.nanos / kSecond
        << '}';
  }
  out << "],";
}

void write_provenance(std::ostream& out, const RankSummary& rank) {
  out << "\n\"run\":" << quote(rank.run ? text(rank.run) : "")
      << ",\"started_ns\":" << rank.identity.started
      << ",\"scheduler_job\":" << quote(rank.provenance.scheduler_job) << ",\"command\":[";
  const char* separator = "";
  for (const std::string& word : rank.provenance.command)
    out << std::exchange(separator, ",") << quote(word);
  out << "],\"finished\":" << std::boolalpha << rank.ending.finished
      << ",\"trouble\":" << quote(rank.ending.trouble) << ',';
}

void write_window(std::ostream& out, const WindowSummary& window, const Provenance& provenance) {
  out << "\n{\"id\":" << quote(window.id) << ",\"name\":" << quote(window.name)
      << ",\"flavor\":" << quote(window.flavor) << ",\"ranks\":" << window.ranks
      << ",\"bytes\":" << window.bytes << ",\"instances\":" << window.instances
      << ",\"seconds\":" << seconds(window.lifetime) << ',';
  out << "\"transport\":" << quote(window.transport) << ',';
  if (!window.unshared.empty()) out << "\"unshared\":" << quote(window.unshared) << ',';
  write_sites(out, window, provenance);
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

Provenance::Provenance() {
  for (const char* name : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", "JOB_ID"}) {
    const char* value = std::getenv(name);
    if (value && scheduler_job.empty()) scheduler_job = value;
  }
  std::ifstream words("/proc/self/cmdline");
  for (std::string word; std::getline(words, word, '\0');) command.push_back(word);
  std::error_code ignored;
  folder = std::filesystem::current_path(ignored);
}

void Report::add(WindowSummary window) {
  if (windows_.size() <= kListedWindows) {
    if (windows_.size() == kListedWindows) {
      window.id = "others";
      window.name.clear();
      window.made_at = {};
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
  for (const auto& [site, cost] : window.sites) {
    others.sites[site].waits += cost.waits;
    others.sites[site].nanos += cost.nanos;
  }
  for (const auto& [target, traffic] : window.traffic) {
    others.traffic[target].operations += traffic.operations;
    others.traffic[target].bytes += traffic.bytes;
  }
}

std::string Report::json(const RankSummary& rank) const {
  const Identity& identity = rank.identity;
  std::ostringstream out;
  out.imbue(std::locale::classic());  // the application's locale may group digits
  out << R"({"format":"sluice-report","version":)" << kFormatVersion << R"(,"job":")" << rank.job
      << R"(","rank":)" << job_rank(identity.name) << ",\"ranks\":" << identity.job_ranks
      << ",\"host\":" << quote(identity.host_name) << ",\"seconds\":" << seconds(rank.lifetime)
      << ',';
  write_provenance(out, rank);
  if (const NetworkSummary& network = rank.network; !network.transport.empty()) {
    out << "\n\"network\":{\"transport\":" << quote(network.transport)
        << ",\"device\":" << quote(network.device) << ",\"reason\":" << quote(network.reason)
        << "},";
  }
  out << "\n\"parameters\":{";
  const char* separator = "";
  for (const Parameter& parameter : parameters()) {
    out << separator << quote(parameter.name) << ':' << quote(parameter.value_in(rank.settings));
    separator = ",";
  }
  out << "},\n";
  write_counters(out, rank.totals, kCounterTable.size());
  out << ",\n\"windows\":[";
  for (const WindowSummary& window : windows_) {
    if (&window != windows_.data()) out << ',';
    write_window(out, window, rank.provenance);
  }
  out << "]}\n";
  return out.str();
}

}  // namespace sluice
