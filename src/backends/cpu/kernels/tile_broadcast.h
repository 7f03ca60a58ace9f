// The sums of a product tile, where a load can repeat a word in every lane at no cost, as on x86.
// Each step multiplies one word of every pixel by one row of the panel.
#pragma once

#include "backends/cpu/kernels/dots.h"
#include "backends/cpu/kernels/numbers.h"

namespace plait::cpu {
namespace {

template <class T>
constexpr int kStepWords = 1;

template <class T>
constexpr ProductKernels::Arrange kArrange = nullptr;

template <class T>
constexpr int kPanelVectors = kRegisters > 16  ? 4
                              : kDepth<T> == 2 ? 2
                                               : 3;

// As many as leave registers for a row of weights and a broadcast. Beyond eight, the pixels'
// addresses would no longer fit in the general registers.
template <class T>
constexpr int tile_pixels(int vectors) {
  const int temporaries = kDepth<T> == 2 ? 2 : 1;
  return lesser(8, (kRegisters - vectors - temporaries) / vectors);
}

template <class T, int Pixels, int Vectors>
struct TileSums {
  VectorOf<T> sums[Pixels][Vectors];

  PLAIT_INLINE void swap_order() {}

  template <int Words>
  PLAIT_INLINE void add(const std::byte* const* windows, int64_t offset, const WordOf<T>* row) {
    VectorOf<T> weights[Vectors];
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) weights[v] = load(row + v * kLanes);
    PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
      const auto input = broadcast_word<WordOf<T>>(windows[p] + offset);
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
        sums[p][v] = dot<kDepth<T>>(sums[p][v], input, weights[v]);
      }
    }
  }
};

}  // namespace
}  // namespace plait::cpu
