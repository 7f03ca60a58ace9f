// Finds the largest or smallest elements of a row, for TopK.
//
// Each element becomes one integer that orders it by value and then by index, so ties and NaN cost
// nothing more. Once k are in hand, the worst of them is a bar that few of the others pass, and
// those are found a vector at a time. A TopK whose k is computed runs on `reference`, which is why
// this is shared.
#pragma once

#include <array>
#include <bit>
#include <cstring>

#include "backends/step.h"

namespace plait {

// An unsigned integer that is ordered as the value is, with NaN above all.
inline uint32_t order_of(float value) {
  constexpr uint32_t kZero = 1U << 31;
  const auto magnitude = std::bit_cast<uint32_t>(std::abs(value));
  if (std::isnan(value)) return UINT32_MAX;
  return value < 0 ? kZero - magnitude : kZero + magnitude;
}

template <class T>
inline constexpr int64_t kPassedAtOnce = 64 / sizeof(T);

// Moves on from `begin` past the whole blocks in which all is at most `bar`, or else at least it. A
// NaN on either side stops it.
template <class T>
int64_t pass_over(const T* row, int64_t begin, int64_t end, T bar, bool at_least) {
  using Vector [[gnu::vector_size(16)]] = T;
  for (; begin + kPassedAtOnce<T> <= end; begin += kPassedAtOnce<T>) {
    const auto passes = [&](size_t i) {
      Vector values;
      std::memcpy(&values, row + begin + i * sizeof values / sizeof(T), sizeof values);
      return at_least ? values >= bar : values <= bar;
    };
    const auto halves =
        std::bit_cast<std::array<uint64_t, 2>>(passes(0) & passes(1) & passes(2) & passes(3));
    if ((halves[0] & halves[1]) != UINT64_MAX) break;
  }
  return begin;
}

size_t ranking_scratch_bytes(const Node& node);

struct RankedRows {
  const std::byte* input;
  std::byte* values;
  std::byte* indices;
};

// One row of a TopK whose output is not empty.
void rank_row(const TopK& op, const Node& node, const RankedRows& rows, int64_t row,
              std::byte* scratch);

}  // namespace plait
