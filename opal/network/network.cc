#include "opal/network/network.h"

#include "opal/network/library.h"

namespace sluice {
namespace {

NetworkChoice choose_among_built(const Settings& settings) {
  if (settings.transport != Settings::kAnyNetwork) {
    const Network named = settings.transport == Settings::kUcx ? Network::kUcx : Network::kOfi;
    return {named, {}, "the parameter transport names it"};
  }
  for (const Network network : {Network::kUcx, Network::kOfi}) {
    if (NetworkLibrary::is_built(network)) return {network, {}, "this build has it"};
  }
  return {Network::kNone, {}, "this build of Sluice has neither UCX nor libfabric"};
}

}  // namespace

const NetworkChoice& chosen_network(const Settings& settings) {
  // Never destroyed: a window may be made until the process's last destructor.
  static const auto* const choice = new NetworkChoice(choose_among_built(settings));
  return *choice;
}

std::unique_ptr<Transport> open_network(Runtime& runtime, const Settings& settings,
                                        const NetworkPlan& plan) {
  const NetworkChoice& choice = chosen_network(settings);
  if (choice.network == Network::kNone) fail(Cause::kSystem, choice.reason);
  return NetworkLibrary(choice.network).open(runtime, plan);
}

}  // namespace sluice
