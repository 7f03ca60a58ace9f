// The mutators' random choices.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <random>

namespace plait::fuzz {

// Numbers at which sums and products begin to overflow.
inline constexpr auto kEdgeIntegers = std::to_array<int64_t>(
    {127, 128, 255, 256, -128, -129, 32767, 65535, 65536, 1 << 30, INT32_MAX - 1, INT32_MAX,
     INT32_MIN, -INT32_MAX, UINT32_MAX, int64_t{1} << 32, int64_t{1} << 62, INT64_MAX, INT64_MIN});

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr auto kEdgeReals =
    std::to_array<float>({1, 0.5F, 0, -1, 2, 1 / 128.F, 1 / 256.F, 1e-10F, 1e-44F, 1e10F, 3e38F,
                          -3e38F, kInfinity, -kInfinity, std::numeric_limits<float>::quiet_NaN()});

class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}

  size_t below(size_t count) { return engine_() % count; }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class Choices>
  auto& pick(Choices& choices) {
    return choices[below(std::size(choices))];
  }

  // A neighbour of `old`, a small number, or one at an edge.
  int64_t integer(int64_t old) {
    switch (below(4)) {
      case 0: return static_cast<int64_t>(static_cast<uint64_t>(old) + (one_in(2) ? 1 : -1));
      case 1: return pick(kEdgeIntegers);
      case 2: return static_cast<int64_t>(below(4)) - 1;
      default: return static_cast<int64_t>(below(24)) - 5;
    }
  }
  float real() { return pick(kEdgeReals); }

 private:
  std::mt19937 engine_;
};

}  // namespace plait::fuzz
