// Random choices that a seed reproduces with any compiler and standard library.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace model {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  // SplitMix64.
  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  int below(int bound) { return static_cast<int>(((bits() >> 32) * bound) >> 32); }
  int between(int low, int high) { return low + below(high - low + 1); }
  bool one_in(int odds) { return below(odds) == 0; }

  // From 1 to `most`, with every order of magnitude as likely as any other.
  int size_up_to(int most) {
    const auto magnitudes = static_cast<int>(std::bit_width(static_cast<unsigned>(most)));
    const int ceiling = most >> below(magnitudes);
    return between(ceiling / 2 + 1, ceiling);
  }

  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

  template <class Container>
  auto& from(Container& choices) {
    return choices[below(static_cast<int>(choices.size()))];
  }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (int i = static_cast<int>(items.size()) - 1; i > 0; i--)
      std::swap(items[i], items[below(i + 1)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace model
