// AVX512-BF16 and AMX in plain loops, on AVX2's vectors. A tile's rows are then half as wide where
// they hold channels.
#pragma once

#include "backends/cpu/kernels/halves.h"
#include "emulated_kernels.h"

namespace plait::cpu {
namespace {

inline void store_rounded(Floats values, BrainBits* to) { store(values, to, Whole{}); }

inline void add_dot_products(Floats& sum, Ints inputs, Ints weights) {
  const auto first = [](Ints words) { return hn::BitCast(kFloats, hn::ShiftLeft<16>(words)); };
  const auto second = [](Ints words) {
    return hn::BitCast(kFloats, hn::And(words, splat(~0xffff)));
  };
  sum = hn::MulAdd(first(inputs), first(weights), hn::MulAdd(second(inputs), second(weights), sum));
}

class MatrixUnit {
 public:
  MatrixUnit() { is_configured = true; }
  MatrixUnit(const MatrixUnit&) = delete;
  MatrixUnit& operator=(const MatrixUnit&) = delete;
  ~MatrixUnit() { is_configured = false; }

  template <int Tile>
  static void clear() {
    if (!is_configured) __builtin_trap();
    __builtin_memset(tiles[Tile], 0, sizeof tiles[Tile]);
  }

  template <int Tile>
  static void load(const void* from, int64_t pitch) {
    const size_t bytes = Tile == 4 || Tile == 5 ? kSide * sizeof(int32_t) : kByteLanes;
    for (int row = 0; row < kSide; ++row) {
      __builtin_memcpy(tiles[Tile][row], static_cast<const char*>(from) + row * pitch, bytes);
    }
  }

  template <int Tile>
  static void store(void* to, int64_t pitch) {
    for (int row = 0; row < kSide; ++row) {
      __builtin_memcpy(static_cast<char*>(to) + row * pitch, tiles[Tile][row], kByteLanes);
    }
  }

  template <bool IsInteger, int Sums, int Inputs, int Weights>
  static void multiply() {
    for (int row = 0; row < kSide; ++row) {
      Ints sums = cpu::load(tiles[Sums][row]);
      for (int word = 0; word < kSide; ++word) {
        sums = added<IsInteger>(sums, tiles[Inputs][row][word], cpu::load(tiles[Weights][word]));
      }
      cpu::store(sums, tiles[Sums][row], Whole{});
    }
  }

 private:
  static constexpr int kSide = 16;

  template <bool IsInteger>
  static Ints added(Ints sums, int32_t inputs, Ints weights) {
    if constexpr (IsInteger) {
      for (int shift = 0; shift < 32; shift += 8) {
        sums += splat(inputs >> shift & 0xff) *
                hn::ShiftRight<24>(hn::ShiftLeftSame(weights, 24 - shift));
      }
      return sums;
    } else {
      Floats reals = hn::BitCast(kFloats, sums);
      add_dot_products(reals, splat(inputs), weights);
      return hn::BitCast(kInts, reals);
    }
  }

  static inline thread_local bool is_configured;
  static inline thread_local int32_t tiles[8][kSide][kSide];
};

}  // namespace
}  // namespace plait::cpu
