// The C++ side of c_api.h, for the front ends.
#pragma once

#include "opal/api/c_api.h"
#include "opal/engine/creation.h"

namespace sluice {

// Between sluice_start and sluice_stop.
Process& the_process();
// Set when a parameter is invalid. Each window's plan carries it, so that all ranks fail together.
const std::optional<Failure>& settings_refusal();

// For a catch block: prints the window, the call and the cause, and returns the runtime's code.
int report_failure(const char* window_name) noexcept;

// Runs `body` as the application's `call`. Returns zero or the runtime's error code.
template <class Name, class Body>
[[gnu::always_inline]] inline int guarded(const char* call, Name window_name, Body body) noexcept {
  current_call = call;
  try {
    body();
    return 0;
  } catch (const std::exception&) {
    return report_failure(window_name());
  }
}

class RuntimeGroup final : public Collectives {
 public:
  explicit RuntimeGroup(const sluice_group& group) : group_(group) {}

  Rank rank() const override { return group_.rank; }
  Rank size() const override { return group_.size; }
  uint32_t host() const override { return group_.host; }
  bool threads() const override { return group_.threads; }
  void allreduce_or(std::span<std::byte> bytes) override;

 private:
  sluice_group group_;
};

}  // namespace sluice
