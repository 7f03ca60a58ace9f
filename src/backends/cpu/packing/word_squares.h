// Four words of four channels at a time, for packing weights. These vectors exist on every target.
#pragma once

#include <array>
#include <cstring>

#include "base/half.h"
#include "base/loose_float.h"

namespace plait::cpu {

template <class T, size_t Count>
struct VectorType {
  typedef T type __attribute__((vector_size(Count * sizeof(T))));  // NOLINT(modernize-use-using)
};
template <class T, size_t Count>
using Vector = typename VectorType<T, Count>::type;

inline constexpr int64_t kSquareSide = 4;
using Words = Vector<int32_t, kSquareSide>;
using Square = std::array<Words, kSquareSide>;

template <class T, size_t Count>
Vector<T, Count> load_vector(const void* from) {
  Vector<T, Count> values;
  std::memcpy(&values, from, sizeof values);
  return values;
}

// As Half does it, without the branches.
inline Words widen_halves(const Half* from) {
  constexpr int32_t kRebias = (127 - 15) << 23;
  const Words bits = __builtin_convertvector(load_vector<uint16_t, kSquareSide>(from), Words);
  const Words magnitude = bits & 0x7fff;
  const Words normal = (magnitude << 13) + kRebias + ((magnitude >= 0x7c00) & kRebias);
  const auto subnormal = __builtin_convertvector(magnitude, Vector<float, kSquareSide>) * 0x1p-24F;
  const Words sign = ((bits & 0x8000) != 0) & INT32_MIN;
  return sign | (magnitude < 0x400 ? std::bit_cast<Words>(subnormal) : normal);
}

// Four words' worth of weights. Integers lose `offset`, and are scaled if they become floats.
template <class Packed, class Stored>
Words words_of(const Stored* from, int32_t offset, float scale) {
  constexpr size_t kCount = sizeof(Words) / sizeof(Packed);
  if constexpr (std::is_same_v<Stored, LooseFloat>) {
    return load_vector<int32_t, kCount>(from);
  } else if constexpr (std::is_same_v<Stored, Half>) {
    return widen_halves(from);
  } else if constexpr (std::is_same_v<Stored, BFloat16>) {
    using Bits = Vector<uint32_t, kSquareSide>;
    return std::bit_cast<Words>(__builtin_convertvector(load_vector<uint16_t, kCount>(from), Bits)
                                << 16);
  } else if constexpr (std::is_same_v<Packed, int8_t>) {
    return std::bit_cast<Words>(load_vector<uint8_t, kCount>(from) - static_cast<uint8_t>(offset));
  } else {
    auto values =
        __builtin_convertvector(load_vector<Stored, kCount>(from), Vector<Packed, kCount>);
    values -= static_cast<Packed>(offset);
    if constexpr (std::is_same_v<Packed, float>) values *= scale;
    return std::bit_cast<Words>(values);
  }
}

inline Square transposed(const Square& rows) {
  const Words low01 = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
  const Words low23 = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
  const Words high01 = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
  const Words high23 = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
  return {__builtin_shufflevector(low01, low23, 0, 1, 4, 5),
          __builtin_shufflevector(low01, low23, 2, 3, 6, 7),
          __builtin_shufflevector(high01, high23, 0, 1, 4, 5),
          __builtin_shufflevector(high01, high23, 2, 3, 6, 7)};
}

// The sum of the integers in each word. Unsigned, so that adding such sums may wrap.
template <class Packed>
Vector<uint32_t, kSquareSide> word_sums(Words words) {
  using Unsigned = Vector<uint32_t, kSquareSide>;
  constexpr int kBits = 8 * sizeof(Packed);
  Words sums{};
  if constexpr (std::is_integral_v<Packed>) {
#pragma GCC unroll 4
    for (int shift = 0; shift < 32; shift += kBits) {
      sums += std::bit_cast<Words>(std::bit_cast<Unsigned>(words) << shift) >> (32 - kBits);
    }
  }
  return std::bit_cast<Unsigned>(sums);
}

}  // namespace plait::cpu
