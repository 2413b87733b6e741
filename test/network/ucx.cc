// What the transport asks of UCX, seen through the linker's --wrap.
#include <poll.h>
#include <ucp/api/ucp.h>

#include <map>

#include "opal/transport/ucx/endpoint.h"
#include "opal/transport/ucx/transport.h"
#include "opal/transport/ucx/version.h"
#include "test/unit/transport_suite.h"

namespace {

ucp_worker_h last_worker = nullptr;
bool lacks_multi_threading = false;
ucp_params_t context_params;
std::map<std::string, std::string> changed_settings;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" decltype(ucp_worker_create) __real_ucp_worker_create;
extern "C" ucs_status_t __wrap_ucp_worker_create(ucp_context_h context,
                                                 const ucp_worker_params_t* params,
                                                 ucp_worker_h* worker) {
  ucp_worker_params_t granted = *params;
  if (lacks_multi_threading) granted.thread_mode = UCS_THREAD_MODE_SINGLE;
  const ucs_status_t status = __real_ucp_worker_create(context, &granted, worker);
  if (status == UCS_OK) last_worker = *worker;
  return status;
}

extern "C" decltype(ucp_init_version) __real_ucp_init_version;
extern "C" ucs_status_t __wrap_ucp_init_version(unsigned major, unsigned minor,
                                                const ucp_params_t* params,
                                                const ucp_config_t* config,
                                                ucp_context_h* context) {
  context_params = *params;
  return __real_ucp_init_version(major, minor, params, config, context);
}

extern "C" decltype(ucp_config_modify) __real_ucp_config_modify;
extern "C" ucs_status_t __wrap_ucp_config_modify(ucp_config_t* config, const char* name,
                                                 const char* value) {
  changed_settings[name] = value;
  return __real_ucp_config_modify(config, name, value);
}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace sluice {
namespace {

struct Deaf final : Receiver, Completion {
  void receive(Bytes) override {}
  void completed(bool /*succeeded*/) override {}
};

struct Listener final : Receiver {
  void receive(Bytes message) override { heard.emplace_back(message.begin(), message.end()); }

  std::vector<std::vector<std::byte>> heard;
};

// One interface connected to another, over the transport that UCX_TLS names.
struct Link {
  Bystander bystander;
  Deaf deaf;
  Listener listener;
  std::unique_ptr<Transport> transport = open_ucx_transport(bystander, {});
  std::unique_ptr<Interface> origin = transport->open_interface(deaf);
  std::unique_ptr<Interface> target = transport->open_interface(listener);
  Endpoint& endpoint = origin->connect(target->address(), true);
};

// In any other mode, an emulated atomic can lose a count that UCX's own thread adds for an incoming
// connection, and UCX then aborts. The race is a few instructions wide, so no job shows it
// reliably.
TEST(UcxTransport, CallsExcludeTheThreadThatSetsUpConnections) {
  ASSERT_EQ(setenv("UCX_TLS", "self", 1), 0);
  Bystander bystander;
  Deaf deaf;
  const auto transport = open_ucx_transport(bystander, {});
  const auto interface = transport->open_interface(deaf);
  ASSERT_NE(last_worker, nullptr);
  ucp_worker_attr_t attributes{};
  attributes.field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE;
  ASSERT_EQ(ucp_worker_query(last_worker, &attributes), UCS_OK);
  EXPECT_EQ(attributes.thread_mode, UCS_THREAD_MODE_MULTI);
}

TEST(UcxTransport, AUcxWithoutThatModeCarriesMessagesButEmulatesNothing) {
  ASSERT_EQ(setenv("UCX_TLS", "self,posix", 1), 0);
  for (const bool lacks : {true, false}) {
    lacks_multi_threading = lacks;
    Link link;
    Endpoint& endpoint = link.target->connect(link.target->address(), true);
    const Memory message(8, std::byte{1});
    EXPECT_EQ(endpoint.send({message}, link.deaf), Outcome::kDone);
    EXPECT_EQ(link.listener.heard, std::vector<Memory>{message});

    EXPECT_EQ(link.transport->has_atomics(), !lacks);
    Memory cell(8);
    const auto registration = link.transport->register_memory(cell, AccessMethod::kRdma);
    const auto key = endpoint.unpack(registration->key(), AccessMethod::kRdma);
    const RemoteMemory remote{key.get(), reinterpret_cast<uint64_t>(cell.data())};
    EXPECT_EQ(endpoint.put(message, remote, link.deaf) == Outcome::kFailed, lacks);
  }
}

// What Sluice changes of UCX's settings, under one variable of the operator's.
std::map<std::string, std::string> changes_under(const char* variable, const char* value) {
  EXPECT_EQ(setenv("UCX_TLS", "self", 1), 0);
  EXPECT_EQ(setenv(variable, value, 1), 0);
  changed_settings.clear();
  Bystander bystander;
  open_ucx_transport(bystander, {.job_ranks = 25600, .host_ranks = 128});
  EXPECT_EQ(unsetenv(variable), 0);
  return changed_settings;
}

TEST(UcxTransport, UcxIsToldTheJobsSizeAndTakesOpenMpisPrefix) {
  EXPECT_EQ(changes_under("MPI_UCX_TLS", "posix,self")["TLS"], "posix,self");
  EXPECT_TRUE(context_params.field_mask & UCP_PARAM_FIELD_ESTIMATED_NUM_EPS);
  EXPECT_TRUE(context_params.field_mask & UCP_PARAM_FIELD_ESTIMATED_NUM_PPN);
  EXPECT_EQ(context_params.estimated_num_eps, 25600);
  EXPECT_EQ(context_params.estimated_num_ppn, 128);
}

TEST(UcxTransport, SharedMemoryIsSysvUnlessTheOperatorChoosesPosix) {
  for (const auto& [given, used] : {std::pair{"all", "^posix"},
                                    {"tcp,sm,self", "tcp,sysv,self"},
                                    {"^tcp", "^tcp,posix"},
                                    {"^sysv", "^sysv"},
                                    {"posix", "posix"}}) {
    EXPECT_EQ(changes_under("UCX_TLS", given)["TLS"], used);
  }
}

TEST(UcxTransport, TcpConnectsWithoutBlockingUnlessTheOperatorChose) {
  const std::string name = ucx_setting_name("TCP", "CONN_NB");
  EXPECT_EQ(changes_under("UCX_TLS", "self")[name], "y");
  EXPECT_FALSE(changes_under("UCX_TCP_CONN_NB", "n").contains(name));
}

TEST(UcxTransport, UdOutwaitsADebuggerUnlessTheOperatorSetsATime) {
  EXPECT_EQ(changes_under("UCX_TLS", "self")["UD_TIMEOUT"], "10080m");
  EXPECT_FALSE(changes_under("UCX_UD_TIMEOUT", "30s").contains("UD_TIMEOUT"));
}

TEST(UcxTransport, AInterfaceThatNeverAnsweredIsWokenByEachMessage) {
  ASSERT_EQ(setenv("UCX_TLS", "posix", 1), 0);
  Link link;
  pollfd wake_up{link.target->descriptor(), POLLIN, 0};
  for (int message = 0; message < 3; ++message) {
    while (link.target->progress() > 0 || !link.target->arm()) {
    }
    ASSERT_EQ(link.endpoint.send({}, link.deaf), Outcome::kDone);
    ASSERT_EQ(poll(&wake_up, 1, 20000), 1) << message;
    // As when the message arrives between a last poll and the arming.
    EXPECT_FALSE(link.target->arm());
  }
}

TEST(UcxTransport, ReliableTransportsAreRdmaHardware) {
  for (const char* name :
       {"rc_verbs/rxe0:1", "rc_mlx5/mlx5_0:1", "dc_mlx5/mlx5_0:1", "srd/efa_0:1"}) {
    EXPECT_TRUE(is_rdma_hardware(name)) << name;
  }
  for (const char* name : {"tcp/eth0", "ud_verbs/rxe0:1", "sysv/memory"})
    EXPECT_FALSE(is_rdma_hardware(name)) << name;
}

TEST(UcxTransport, BatchesFitOnePacketWhereThereIsNoConnection) {
  using Lanes = std::vector<std::string_view>;
  EXPECT_TRUE(sends_datagrams(Lanes{"tcp/eth0", "ud_mlx5/mlx5_0:1"}));
  EXPECT_TRUE(sends_datagrams(Lanes{"srd/efa_0:1"}));
  EXPECT_FALSE(sends_datagrams(Lanes{"rc_mlx5/mlx5_0:1", "ud_mlx5/mlx5_0:1"}));
  EXPECT_FALSE(sends_datagrams(Lanes{"tcp/eth0"}));
}

TEST(UcxTransport, OnlyTcpSendsWithoutACopy) {
  ASSERT_EQ(setenv("UCX_TLS", "posix", 1), 0);
  EXPECT_EQ(Link().endpoint.least_zero_copy(), kNoZeroCopy);
  ASSERT_EQ(setenv("UCX_TLS", "tcp", 1), 0);
  ASSERT_EQ(setenv("UCX_NET_DEVICES", "lo", 1), 0);
  const Link link;
  ASSERT_EQ(unsetenv("UCX_NET_DEVICES"), 0);
  EXPECT_NE(link.endpoint.least_zero_copy(), kNoZeroCopy);
}

std::unique_ptr<Transport> open_on_loopback(Runtime& runtime) {
  EXPECT_EQ(setenv("UCX_TLS", "tcp", 1), 0);
  EXPECT_EQ(setenv("UCX_NET_DEVICES", "lo", 1), 0);
  auto transport = open_ucx_transport(runtime, {});
  EXPECT_EQ(unsetenv("UCX_NET_DEVICES"), 0);
  return transport;
}

// At the end of a job, a handshake that nothing waits for may find its peer gone.
TEST(UcxTransport, APeerThatHasEndedIsAFailureOfItsEndpointAndPrintsNothing) {
  Bystander bystander;
  Deaf deaf;
  const auto transport = open_on_loopback(bystander);
  const auto origin = transport->open_interface(deaf);
  for (const bool ends_first : {true, false}) {
    auto target = transport->open_interface(deaf);
    const Memory address = target->address();
    testing::internal::CaptureStdout();
    if (ends_first) target.reset();
    const Endpoint& endpoint = origin->connect(address, false);
    target.reset();
    while (endpoint.failure().empty()) origin->progress();
    EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
    if (ends_first) {
      EXPECT_NE(endpoint.failure().find("connect"), std::string::npos) << endpoint.failure();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Ucx, TransportSuite,
                         testing::Values(Subject{"tcp", open_on_loopback, false, true, true}));

}  // namespace
}  // namespace sluice
