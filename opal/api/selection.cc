#include "opal/api/selection.h"

#include "opal/api/runtime.h"
#include "opal/network/agreement.h"
#include "opal/network/network.h"

namespace sluice {
namespace {

// A program may make any number of windows with the same verdict.
bool is_news(const std::string& line) {
  static std::atomic<size_t> last{0};
  const size_t hash = std::hash<std::string>()(line);
  return !line.empty() && last.exchange(hash) != hash;
}

Candidacy candidacy_for(const sluice_candidate& window, const Process& process) {
  return {.obstacle = window.obstacle,
          .shares_memory = process.settings.shared_memory != 0,
          .chosen = network_if_chosen(),
          .choose = [&]() -> const NetworkChoice& {
            return chosen_network(process.settings, {.job_ranks = process.identity.job_ranks,
                                                     .host_ranks = process.identity.host_ranks});
          },
          .mpi_can_serve =
              [&] { return !window.mpi_can_serve || window.mpi_can_serve(window.context); }};
}

}  // namespace
}  // namespace sluice

int sluice_select(const sluice_group* group, const sluice_candidate* window, bool* ours) {
  using namespace sluice;
  return guarded(
      window->call, [] { return nullptr; },
      [=] {
        RuntimeGroup comm(*group);
        const Verdict verdict = agree_on_server(comm, candidacy_for(*window, the_process()));
        *ours = verdict.sluice_serves;
        if (!is_news(verdict.line)) return;
        the_process().runtime.log(*ours ? verdict.line : text(window->call, ": ", verdict.line));
      });
}

void sluice_describe_network(void (*tell)(const char* key, const char* value)) {
  using namespace sluice;
  if (!sluice_running()) return;
  guarded(
      "choosing a network", [] { return nullptr; },
      [=] {
        const NetworkChoice choice = describe_network(the_process().settings);
        tell("transport", name_of(choice.network));
        tell("device", choice.device.c_str());
        tell("reason", choice.reason.c_str());
        tell("remedy", choice.remedy.c_str());
        tell("speed", choice.slow ? "slow" : "full");
      });
}
