// Whose account an allocation goes to, for a program that measures the memory of each rank.
#pragma once

#include <utility>

namespace sim {

inline constexpr int kNobody = -1;
inline int billed_process = kNobody;

class Billing {
 public:
  explicit Billing(int process) : before_(std::exchange(billed_process, process)) {}
  Billing(const Billing&) = delete;
  ~Billing() { billed_process = before_; }

 private:
  int before_;
};

}  // namespace sim
