// What the unit tests share.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>
#include <thread>

#include "opal/base/failure.h"
#include "opal/base/runtime.h"
#include "opal/base/values.h"
#include "opal/memory/registration.h"

namespace sluice {

using Memory = std::vector<std::byte>;

// Seeded alike in every run.
class Dice {
 public:
  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(engine_() % (most - least + 1));
  }
  Memory bytes(size_t count) {
    Memory memory(count);
    for (std::byte& byte : memory) byte = static_cast<std::byte>(engine_());
    return memory;
  }

 private:
  std::mt19937_64 engine_;
};

// Cause::kNone if the call succeeds.
template <class Call>
Failure failure_of(Call call) {
  try {
    call();
  } catch (const Failure& failure) {
    return failure;
  }
  return {Cause::kNone, ""};
}

#define EXPECT_CAUSE(expected, ...) EXPECT_EQ(failure_of([&] { __VA_ARGS__; }).cause(), expected)

// A runtime whose clock moves only when the test moves it.
struct Bystander final : Runtime {
  Nanos now() override { return time; }
  void log(const std::string& line) override { ADD_FAILURE() << line; }
  void poll() override {}
  void yield() override {}
  void complete(Request*, Cause) override {}
  void abort_job() override { std::abort(); }

  Nanos time = kSecond;
};

struct CountingRegistrar final : Registrar {
  struct Key final : Registration {
    explicit Key(size_t length) : bytes(length, std::byte{7}) {}
    Bytes key() const override { return bytes; }
    Memory bytes;
  };

  std::unique_ptr<Registration> register_memory(std::span<std::byte> memory,
                                                AccessMethod) override {
    registered.push_back(memory);
    return key_bytes > 0 ? std::make_unique<Key>(key_bytes) : nullptr;
  }

  size_t key_bytes = 16;  // zero: registration fails
  std::vector<std::span<std::byte>> registered;
};

}  // namespace sluice
