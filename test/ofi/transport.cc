// The transport, on the provider that the environment chooses. The argument that follows gtest's
// own is the start of the device's name, so that a run cannot pass on another provider.
#include <dlfcn.h>
#include <gtest/gtest-spi.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <cfenv>
#include <csignal>

#include "opal/transport/ofi/transport.h"
#include "test/unit/transport_suite.h"

namespace sluice {

INSTANTIATE_TEST_SUITE_P(Ofi, TransportSuite, testing::Values(Subject{"ofi", [](Runtime& runtime) {
                                                                        return open_ofi_transport(
                                                                            runtime, {});
                                                                      }}));

namespace {

class OfiTransport : public TransportSuite {
 protected:
  // Notes how its one call ended.
  struct Ending final : Completion {
    void completed(bool succeeded) override {
      EXPECT_FALSE(std::exchange(result, succeeded)) << "it ended twice";
    }
    std::optional<bool> result;
  };

  // Memory of the target's, and the origin's way to it.
  struct Exposed {
    explicit Exposed(OfiTransport& test)
        : registration(test.target.transport->register_memory(memory, AccessMethod::kRdma)),
          endpoint(connect(test.origin, test.target)) {}

    Memory memory = Memory(300000);
    std::unique_ptr<Registration> registration;
    Endpoint& endpoint;
    std::unique_ptr<RemoteKey> key = endpoint.unpack(registration->key(), AccessMethod::kRdma);
    RemoteMemory remote{key.get(), reinterpret_cast<uint64_t>(memory.data())};
  };

  void SetUp() override {
    for (Side* side : {&origin, &target, &third}) {
      side->transport = open_ofi_transport(runtime, {});
      side->interface = side->transport->open_interface(*side);
    }
  }
  static Endpoint& connect(Side& from, const Side& to) {
    return from.interface->connect(to.interface->address(), false);
  }
};

// A memory hook overwrites the start of the function.
Memory code_of_munmap() {
  const auto* code = static_cast<const std::byte*>(dlsym(RTLD_NEXT, "munmap"));
  return {code, code + 32};
}

auto handler_of(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return action.sa_handler;
}

// From before libfabric was loaded.
const Memory kUnpatchedMunmap = code_of_munmap();
const auto kHandlerOfFaults = handler_of(SIGSEGV);

TEST(OfiDevices, TheFirstIsTheOneUnderTest) {
  const std::vector<std::string> arguments = testing::internal::GetArgvs();
  ASSERT_TRUE(list_ofi_devices().front().starts_with(arguments.back()))
      << list_ofi_devices().front();
}

TEST(OfiDevices, OpeningOneLeavesTheProgramAsItWas) {
  cpu_set_t before;
  cpu_set_t after;
  sched_getaffinity(0, sizeof before, &before);
  const auto handler = +[](int /*signal*/) {};
  const auto earlier = std::signal(SIGTERM, handler);
  const bool traps = feenableexcept(FE_DIVBYZERO) >= 0;
  {
    Bystander runtime;
    struct Deaf final : Receiver {
      void receive(Bytes /*message*/) override {}
    } receiver;
    open_ofi_transport(runtime, {})->open_interface(receiver)->progress();
  }
  EXPECT_EQ(fedisableexcept(FE_DIVBYZERO), traps ? FE_DIVBYZERO : 0);
  EXPECT_EQ(std::signal(SIGTERM, earlier), handler);
  EXPECT_EQ(handler_of(SIGSEGV), kHandlerOfFaults);
  sched_getaffinity(0, sizeof after, &after);
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
}

TEST_F(OfiTransport, InterfacesShareAnEndpointButNoMessages) {
  Side second;
  second.interface = target.transport->open_interface(second);
  const Memory& for_second = send(origin, connect(origin, second), 300000);
  const Memory& for_first = send(origin, connect(origin, target), 40);
  ASSERT_TRUE(poll_until({&origin, &target, &second},
                         [&] { return !second.heard.empty() && !target.heard.empty(); }));
  expect_heard(target, {for_first});
  expect_heard(second, {for_second});
}

TEST_F(OfiTransport, APollThatLeavesAMessageForASleeperWakesIt) {
  Side sleeper;
  sleeper.interface = target.transport->open_interface(sleeper);
  Endpoint& endpoint = connect(origin, sleeper);
  send(origin, endpoint, 40);
  ASSERT_TRUE(poll_until({&origin, &sleeper}, [&] { return !sleeper.heard.empty(); }));
  ASSERT_TRUE(poll_until({&origin, &sleeper}, [&] { return sleeper.interface->arm(); }));
  send(origin, endpoint, 40);
  ASSERT_TRUE(poll_until({&origin}, [&] { return target.interface->progress() > 0; }));
  pollfd wake_up{sleeper.interface->descriptor(), POLLIN, 0};
  EXPECT_EQ(poll(&wake_up, 1, 0), 1);
  EXPECT_FALSE(sleeper.interface->arm());
  EXPECT_EQ(sleeper.interface->progress(), 1);
  EXPECT_EQ(sleeper.heard.size(), 2);
  EXPECT_TRUE(settle());
}

TEST_F(OfiTransport, NoHookIsSetAndNoRegistrationGoesStale) {
  Exposed exposed(*this);
  const size_t bytes = exposed.memory.size();
  const Mapping source(bytes);
  for (const std::byte value : {std::byte{1}, std::byte{2}}) {
    ASSERT_EQ(mmap(source.start(), bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
              source.start());
    std::fill_n(source.start(), bytes, value);
    origin.calls.note(exposed.endpoint.put({source.start(), bytes}, exposed.remote, origin.calls));
    origin.calls.note(exposed.endpoint.flush(origin.calls));
    ASSERT_TRUE(settle());
    EXPECT_TRUE(exposed.memory == Memory(bytes, value));
  }
  EXPECT_EQ(code_of_munmap(), kUnpatchedMunmap);
}

TEST_F(OfiTransport, ABufferThatCannotBePinnedIsRefusedWithOneWarning) {
  Exposed exposed(*this);
  Endpoint& endpoint = exposed.endpoint;
  if (!endpoint.transports().starts_with("strict") || std::getenv("STRICT_LIKE_CXI")) {
    GTEST_SKIP() << "only the strict provider can be made to refuse";
  }
  Memory local(exposed.memory.size());
  setenv("STRICT_MOST_PINNED", "1000", 1);
  // A line in the log is a failure to the suite's runtime.
  EXPECT_NONFATAL_FAILURE(
      EXPECT_EQ(endpoint.put(local, exposed.remote, origin.calls), Outcome::kFailed), "ulimit -l");
  EXPECT_EQ(endpoint.get(local, exposed.remote, origin.calls), Outcome::kFailed);
  unsetenv("STRICT_MOST_PINNED");
  origin.calls.note(endpoint.get(local, exposed.remote, origin.calls));
  EXPECT_TRUE(settle());
}

TEST_F(OfiTransport, AStrangersAddressGivesAFailedEndpoint) {
  for (const Memory& address : {Memory(), Memory(3), Memory(100)}) {
    Endpoint& endpoint = origin.interface->connect(address, false);
    EXPECT_NE(endpoint.failure().find("its address is not one"), std::string::npos);
    EXPECT_EQ(endpoint.send({address}, origin.calls), Outcome::kFailed);
  }
}

TEST_F(OfiTransport, TheNewsOfADeathEndsEveryCall) {
  Exposed exposed(*this);
  Memory local(exposed.memory.size());
  Endpoint& endpoint = exposed.endpoint;
  std::array<Ending, 3> calls;
  ASSERT_EQ(endpoint.put(local, exposed.remote, calls[0]), Outcome::kPending);
  ASSERT_EQ(endpoint.flush(calls[1]), Outcome::kPending);
  ASSERT_EQ(endpoint.get(local, exposed.remote, calls[2]), Outcome::kPending);
  endpoint.note_death();
  origin.interface->progress();
  for (const Ending& call : calls) EXPECT_EQ(call.result, false);
  EXPECT_NE(endpoint.failure(), "");
}

TEST_F(OfiTransport, OverTcpAProbeFindsAClosedPortButNotAnIdlePeer) {
  Endpoint& idle = connect(origin, third);
  if (!idle.transports().starts_with("tcp")) GTEST_SKIP() << "the provider does not run over TCP";
  Endpoint& gone = connect(origin, target);
  target.interface.reset();
  target.transport.reset();
  const Memory message(40);
  Ending call;
  ASSERT_EQ(gone.send({message}, call), Outcome::kPending);
  EXPECT_TRUE(poll_until({&origin}, [&] {
    idle.probe();
    gone.probe();
    return call.result.has_value();
  }));
  EXPECT_EQ(call.result, false);
  EXPECT_EQ(gone.failure(), "its port is closed");
  EXPECT_EQ(idle.failure(), "");
}

TEST_F(OfiTransport, OverTcpAConnectionThatCannotBeAcceptedIsAShortage) {
  Endpoint& endpoint = connect(origin, target);
  if (!endpoint.transports().starts_with("tcp")) GTEST_SKIP() << "it does not run over TCP";
  const auto shortage_without_descriptors = [&] {
    rlimit usual{};
    getrlimit(RLIMIT_NOFILE, &usual);
    const rlimit none{0, usual.rlim_max};
    setrlimit(RLIMIT_NOFILE, &none);
    const Shortage shortage = target.transport->shortage();
    setrlimit(RLIMIT_NOFILE, &usual);
    return shortage;
  };
  EXPECT_EQ(shortage_without_descriptors(), Shortage::kNone);
  const Memory& message = send(origin, endpoint, 40);
  EXPECT_TRUE(poll_until({&origin},
                         [&] { return shortage_without_descriptors() == Shortage::kDescriptors; }));
  EXPECT_EQ(target.transport->shortage(), Shortage::kNone);
  expect_heard(target, {message});
}

}  // namespace
}  // namespace sluice
