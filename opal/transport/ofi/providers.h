// Which of libfabric's providers and devices to use, and what Sluice knows of each provider.
#pragma once

#include <vector>

#include "opal/transport/ofi/library.h"

namespace sluice::ofi {

// No more calls than this are posted at once, and no more receives.
inline constexpr uint32_t kMostPosted = 1024;

// What fi_info does not tell.
struct Traits {
  enum class Medium : uint8_t {
    kRdma,    // the NIC carries out puts and gets
    kOnload,  // a fast NIC, but the target's CPU does
    kTcp,
    kUdp,
  };

  bool over_sockets() const { return medium >= Medium::kTcp; }

  Medium medium = Medium::kRdma;
  uint32_t most_posts = kMostPosted;  // sends, puts and gets
  bool wakes = false;                 // its wait descriptor can be trusted
  bool spreads = false;  // all NICs of a host are on one network, so ranks may take any
};

// One way to reach the network.
struct Offer {
  // Such as "verbs;ofi_rxm/mlx5_0".
  std::string name() const;

  Handle<fi_info> info;
  Traits traits;
};

// All that Sluice could use, the best first. FI_PROVIDER narrows them. Fails if there is none.
std::vector<Offer> find_offers();

}  // namespace sluice::ofi
