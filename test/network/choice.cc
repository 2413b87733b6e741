// Which network a host gets, and how its devices are found.
#include "opal/network/choice.h"

#include <gtest/gtest.h>

#include <fstream>

namespace sluice {
namespace {

using enum Fabric;
using enum Network;

const Offer kMissing{"it is missing"};
const Offer kUcxTcp{"", {"self/memory", "tcp/lo", "tcp/eth0"}};
const Offer kUcxMlx{"", {"tcp/eth0", "rc_mlx5/mlx5_0:1", "ud_mlx5/mlx5_0:1", "dc_mlx5/mlx5_1:1"}};
const Offer kUcxUd{"", {"tcp/eth0", "ud_verbs/efa_0:1"}};
const Offer kUcxSrd{"", {"tcp/eth0", "srd/efa_0:1"}};
const Offer kUcxHfi{"", {"tcp/eth0", "rc_verbs/hfi1_0:1"}};
const Offer kOfiTcp{"", {"tcp;ofi_rxm/eth0"}};

Offer libfabric_with(const char* device) { return {"", {device, "tcp;ofi_rxm/eth0"}}; }

struct Row {
  Fabric fabric;
  Network named;
  Offer ucx;
  Offer ofi;
  Network chosen;
  bool slow;
  const char* device;
  const char* remedy = "";
};

const Row kRows[] = {
    {kEthernet, kNone, kUcxTcp, kOfiTcp, kUcx, false, "tcp/eth0"},
    {kEthernet, kNone, kMissing, kOfiTcp, kOfi, false, "tcp;ofi_rxm/eth0"},
    {kEthernet, kNone, kMissing, kMissing, kNone, false, "", "UCX or libfabric"},
    {kEthernet, kOfi, kUcxTcp, kOfiTcp, kOfi, false, "tcp;ofi_rxm/eth0"},
    {kEthernet, kUcx, kMissing, kOfiTcp, kNone, false, "", "transport to auto"},

    {kInfiniBand, kNone, kUcxMlx, libfabric_with("verbs;ofi_rxm/mlx5_0"), kUcx, false,
     "mlx5_0:1,mlx5_1:1"},
    {kInfiniBand, kNone, kUcxTcp, libfabric_with("verbs;ofi_rxm/mlx5_0"), kOfi, false,
     "verbs;ofi_rxm/mlx5_0"},
    {kInfiniBand, kNone, kUcxTcp, kOfiTcp, kUcx, true, "tcp/eth0", "UCX with verbs"},
    {kInfiniBand,
     kNone,
     kMissing,
     {"", {"tcp/eth0", "verbs/mlx5_0"}},
     kOfi,
     true,
     "tcp/eth0",
     "FI_PROVIDER"},

    {kRoce, kNone, kUcxMlx, kMissing, kUcx, false, "mlx5_0:1,mlx5_1:1"},
    {kRoce, kNone, kMissing, libfabric_with("verbs;ofi_rxm/rxe0"), kOfi, false,
     "verbs;ofi_rxm/rxe0"},
    {kRoce, kNone, kUcxTcp, kMissing, kUcx, true, "tcp/eth0", "UCX with verbs"},

    {kSlingshot, kNone, kUcxTcp, libfabric_with("cxi/cxi0"), kOfi, false, "cxi/cxi0"},
    {kSlingshot, kNone, kUcxMlx, libfabric_with("verbs/mlx5_0"), kUcx, true, "mlx5_0:1,mlx5_1:1",
     "cxi provider"},
    {kSlingshot, kNone, kUcxTcp, kMissing, kUcx, true, "tcp/eth0", "cxi provider"},
    {kSlingshot, kUcx, kUcxTcp, libfabric_with("cxi/cxi0"), kUcx, true, "tcp/eth0",
     "transport to auto"},

    {kOmniPath, kNone, kUcxHfi, libfabric_with("opx/hfi1_0"), kOfi, false, "opx/hfi1_0"},
    {kOmniPath, kNone, kUcxHfi, libfabric_with("psm2/hfi1_0"), kOfi, false, "psm2/hfi1_0"},
    {kOmniPath, kNone, kUcxHfi, kOfiTcp, kUcx, true, "hfi1_0:1", "opx or psm2"},

    {kEfa, kNone, kUcxSrd, libfabric_with("efa/efa_0-rdm"), kOfi, false, "efa/efa_0-rdm"},
    {kEfa, kNone, kUcxSrd, kOfiTcp, kUcx, false, "efa_0:1"},
    {kEfa, kNone, kUcxUd, kMissing, kUcx, true, "efa_0:1", "UCX 1.19"},
};

TEST(NetworkChoice, FollowsTheTable) {
  for (const Row& row : kRows) {
    const NetworkChoice choice =
        choose_network({row.fabric, {"adapter0"}}, row.named,
                       [&](Network asked, bool) { return asked == kUcx ? row.ucx : row.ofi; });
    SCOPED_TRACE(testing::Message() << "row " << &row - kRows << ": " << choice.reason);
    EXPECT_EQ(choice.network, row.chosen);
    EXPECT_EQ(choice.slow, row.slow);
    EXPECT_EQ(choice.named, row.named != kNone);
    EXPECT_EQ(choice.device, row.device);
    EXPECT_EQ(choice.remedy.empty(), *row.remedy == '\0');
    EXPECT_NE(choice.remedy.find(row.remedy), std::string::npos) << choice.remedy;
  }
}

TEST(NetworkChoice, TheReasonTellsOfTheHostAndOfEachLibraryAsked) {
  const auto ask = [](Network asked, bool) { return asked == kUcx ? kUcxTcp : kMissing; };
  EXPECT_EQ(choose_network({kSlingshot, {"cxi0", "cxi1"}}, kNone, ask).reason,
            "the host has Slingshot (cxi0, cxi1); it is missing; UCX does not drive it");
}

TEST(NetworkChoice, PlainEthernetStartsNoLibrary) {
  choose_network({}, kNone, [](Network asked, bool with_devices) {
    EXPECT_EQ(asked, kUcx);
    EXPECT_FALSE(with_devices);
    return Offer();
  });
}

class Survey : public testing::Test {
 protected:
  Survey() {
    std::string name = testing::TempDir() + "sluice-XXXXXX";
    root_ = mkdtemp(name.data());
    add("sys/class/net/eth0");
  }
  ~Survey() override { std::filesystem::remove_all(root_); }

  void add(const char* folder) { std::filesystem::create_directories(root_ / folder); }
  void add_adapter(const char* name, const std::string& driver, const char* link,
                   const char* state = "4: ACTIVE") {
    const std::filesystem::path adapter = root_ / "sys/class/infiniband" / name;
    std::filesystem::create_directories(adapter / "ports/1");
    std::filesystem::create_directories(adapter / "device");
    std::filesystem::create_symlink("../../bus/pci/drivers/" + driver, adapter / "device/driver");
    std::ofstream(adapter / "ports/1/state") << state << '\n';
    std::ofstream(adapter / "ports/1/link_layer") << link << '\n';
  }
  std::string found() const {
    const HostNetwork host = survey_host(root_);
    std::string all = name_of(host.fabric);
    for (const std::string& device : host.devices) all += " " + device;
    return all;
  }

 private:
  std::filesystem::path root_;
};

TEST_F(Survey, EachFabricOutranksTheOneBefore) {
  EXPECT_EQ(found(), "Ethernet");
  add_adapter("mlx5_2", "mlx5_core", "Ethernet");
  EXPECT_EQ(found(), "RoCE mlx5_2");
  add_adapter("mlx5_1", "mlx5_core", "InfiniBand");
  add_adapter("mlx5_0", "mlx5_core", "InfiniBand");
  EXPECT_EQ(found(), "InfiniBand mlx5_0 mlx5_1");
  add_adapter("rdmap0s6", "efa", "Unspecified");
  EXPECT_EQ(found(), "EFA rdmap0s6");
  add_adapter("opap1s0", "hfi1", "InfiniBand");
  EXPECT_EQ(found(), "Omni-Path opap1s0");
  add("sys/class/cxi/cxi0");
  add("dev/cxi0");
  EXPECT_EQ(found(), "Slingshot cxi0");
}

TEST_F(Survey, AnAdapterWithoutALinkDoesNotCount) {
  add_adapter("mlx5_0", "mlx5_core", "InfiniBand", "1: DOWN");
  add_adapter("hfi1_0", "hfi1", "InfiniBand", "2: INIT");
  add("dev/hfi1_0");
  add("dev/cxi_sbl");
  EXPECT_EQ(found(), "Ethernet");
}

TEST_F(Survey, ADeviceFileIsEnoughInAContainer) {
  add("dev/hfi1_0");
  EXPECT_EQ(found(), "Omni-Path hfi1_0");
}

TEST_F(Survey, SlingshotOnRoceAdaptersIsRoce) {
  add("sys/class/net/hsn0");
  EXPECT_EQ(found(), "Slingshot hsn0");
  add_adapter("mlx5_0", "mlx5_core", "Ethernet");
  EXPECT_EQ(found(), "RoCE mlx5_0");
}

}  // namespace
}  // namespace sluice
