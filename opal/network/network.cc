#include "opal/network/network.h"

#include <atomic>

#include "opal/network/library.h"

namespace sluice {
namespace {

// Never destroyed: a window may be made until the process's last destructor.
std::atomic<const NetworkChoice*> the_choice{nullptr};

Network named_in(const Settings& settings) {
  if (settings.transport == Settings::kAnyNetwork) return Network::kNone;
  return settings.transport == Settings::kUcx ? Network::kUcx : Network::kOfi;
}

Offer ask_library(Network network, bool with_devices, const NetworkPlan& plan) {
  if (!NetworkLibrary::is_built(network))
    return {text("this build of Sluice has no ", library_of(network))};
  try {
    const NetworkLibrary library(network);
    // Only listing them shows whether libfabric loads, and has a provider that fits.
    if (!with_devices && network != Network::kOfi) return {};
    return {.devices = library.devices(plan)};
  } catch (const Failure& failure) {
    if (!has_ample_resources()) throw;  // which may be the cause, and may pass
    return {failure.what()};
  }
}

}  // namespace

const NetworkChoice& chosen_network(const Settings& settings, const NetworkPlan& plan) {
  static const auto* const choice = the_choice = new NetworkChoice(
      choose_network(survey_host(), named_in(settings), [&](Network network, bool with_devices) {
        return ask_library(network, with_devices, plan);
      }));
  return *choice;
}

const NetworkChoice* network_if_chosen() { return the_choice; }

NetworkChoice describe_network(const Settings& settings) {
  NetworkChoice choice = chosen_network(settings);
  if (choice.network != Network::kNone && choice.device.empty())
    choice.device = devices_in_use(choice.network, ask_library(choice.network, true, {}).devices);
  return choice;
}

std::unique_ptr<Transport> open_network(Runtime& runtime, const Settings& settings,
                                        const NetworkPlan& plan) {
  const NetworkChoice& choice = chosen_network(settings, plan);
  if (choice.network == Network::kNone) fail(Cause::kSystem, choice.reason, ". ", choice.remedy);
  return NetworkLibrary(choice.network).open(runtime, plan);
}

}  // namespace sluice
