// One value per rank, in constant space when the values are equal or evenly spaced.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace sluice {

class Progression {
 public:
  Progression() = default;

  template <class ValueAt>
  Progression(size_t count, ValueAt value_at) : count_(count) {
    if (count > 0) first_ = value_at(0);
    if (count > 1) step_ = value_at(1) - first_;
    size_t regular = 0;
    while (regular < count && static_cast<uint64_t>(value_at(regular)) == (*this)[regular]) {
      ++regular;
    }
    if (regular == count) return;
    const auto values = std::make_shared<std::vector<uint64_t>>(count);
    for (size_t i = 0; i < count; ++i) (*values)[i] = value_at(i);
    listed_ = {values, values->data()};
  }
  Progression(size_t count, uint64_t first, uint64_t step)
      : count_(count), first_(first), step_(step) {}
  // The list may lie in memory that processes share.
  Progression(std::shared_ptr<const uint64_t> listed, size_t count)
      : count_(count), listed_(std::move(listed)) {}

  size_t size() const { return count_; }
  bool regular() const { return !listed_; }
  uint64_t operator[](size_t i) const { return regular() ? first_ + i * step_ : listed_.get()[i]; }

  // Where a regular progression of distinct values has `value`.
  std::optional<size_t> position(uint64_t value) const {
    const auto distance = static_cast<int64_t>(value - first_);
    const auto step = static_cast<int64_t>(step_);
    // Multiplying by -1 wraps where dividing by it would trap.
    const size_t index = step_ + 1 <= 2 ? (value - first_) * step_ : distance / step;
    if (index < count_ && (*this)[index] == value) return index;
    return {};
  }

 private:
  size_t count_ = 0;
  uint64_t first_ = 0;
  uint64_t step_ = 0;  // wraps, so falling values need no case of their own
  std::shared_ptr<const uint64_t> listed_;
};

}  // namespace sluice
