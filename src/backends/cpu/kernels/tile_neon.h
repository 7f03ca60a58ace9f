// The sums of a product tile on NEON. A multiply can take one operand from any lane of a register,
// so a step loads four words of each pixel at once and spends no instruction on repeating them.
//
// With i8mm, bytes go through its matrix instruction instead, which multiplies two words of two
// pixels by two words of two channels.
#pragma once

#include <type_traits>

#include "backends/cpu/kernels/dots.h"
#include "backends/cpu/kernels/numbers.h"

namespace plait::cpu {
namespace {

#ifdef __ARM_FEATURE_MATMUL_INT8
template <class T>
constexpr bool kByMatrices = kDepth<T> == 4;
#else
template <class T>
constexpr bool kByMatrices = false;
#endif

template <class T>
constexpr int kStepWords = kByMatrices<T> ? 2 : 4;

template <class T>
constexpr int kPanelVectors = 3;

// 18 sums, 6 inputs, and room to load the weights well ahead, which a core that runs in order
// needs. An int16 lane can only be taken from the first sixteen registers.
template <class T>
constexpr int tile_pixels(int vectors) {
  return vectors > 2 || kDepth<T> == 2 ? 6 : 8;
}

template <int Lane, int Depth, class Vector>
PLAIT_INLINE void add_by_lane(Vector& sum, Vector inputs, Vector weights) {
  if constexpr (Depth == 1) {
    asm("fmla %0.4s, %1.4s, %2.s[%3]"
        : "+w"(sum.raw)
        : "w"(weights.raw), "w"(inputs.raw), "i"(Lane));
  } else if constexpr (Depth == 2 && Lane % 2 == 0) {
    asm("smlal %0.4s, %1.4h, %2.h[%3]"
        : "+w"(sum.raw)
        : "w"(weights.raw), "x"(inputs.raw), "i"(Lane));
  } else if constexpr (Depth == 2) {
    asm("smlal2 %0.4s, %1.8h, %2.h[%3]"
        : "+w"(sum.raw)
        : "w"(weights.raw), "x"(inputs.raw), "i"(Lane));
  } else {
    asm("sdot %0.4s, %1.16b, %2.4b[%3]"
        : "+w"(sum.raw)
        : "w"(weights.raw), "w"(inputs.raw), "i"(Lane));
  }
}

// Of int8, or else of bfloat16. The sums of those are float32, whatever their type says.
template <class T>
PLAIT_INLINE void add_matrix(Ints& sum, Ints inputs, Ints weights) {
  if constexpr (sizeof(T) == 1) {
    asm("smmla %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(inputs.raw), "w"(weights.raw));
  } else {
    asm("bfmmla %0.4s, %1.8h, %2.8h" : "+w"(sum.raw) : "w"(inputs.raw), "w"(weights.raw));
  }
}

template <class T, int Pixels, int Vectors>
struct SumsByLane {
  using Vector = VectorOf<T>;
  static constexpr int kWordLanes = kDepth<T> == 2 ? 2 : 1;  // an int16 is a lane of its own

  Vector sums[Pixels][Vectors];

  PLAIT_INLINE void swap_order() {}

  template <int Words>
  PLAIT_INLINE void add(const std::byte* const* windows, int64_t offset, const WordOf<T>* rows) {
    Vector inputs[Pixels];
    PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
      const std::byte* from = windows[p] + offset;
      inputs[p] = Words == 1
                      ? broadcast_word<WordOf<T>>(from)
                      : hn::BitCast(hn::DFromV<Vector>(),
                                    hn::LoadU(kBytes, reinterpret_cast<const uint8_t*>(from)));
    }
    add_lanes<0, Words * kWordLanes>(inputs, rows);
  }

  template <int Lane, int End>
  PLAIT_INLINE void add_lanes(const Vector* inputs, const WordOf<T>* rows) {
    const WordOf<T>* row = rows + Lane / kWordLanes * Vectors * kLanes;
    Vector weights[Vectors];
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) weights[v] = load(row + v * kLanes);
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
      PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
        add_by_lane<Lane, kDepth<T>>(sums[p][v], inputs[p], weights[v]);
      }
    }
    if constexpr (Lane + 1 < End) add_lanes<Lane + 1, End>(inputs, rows);
  }
};

// While it adds, sums[p][v] and sums[p + 1][v] each hold two of the vector's channels for both
// pixels. An odd last pixel is paired with itself.
template <class T, int Pixels, int Vectors>
struct SumsByMatrices {
  Ints sums[Pixels + Pixels % 2][Vectors];

  PLAIT_INLINE SumsByMatrices() {
    PLAIT_UNROLL for (Ints& sum : sums[Pixels - 1 + Pixels % 2]) sum = splat(0);
  }

  PLAIT_INLINE void swap_order() {
    PLAIT_UNROLL for (int p = 0; p < Pixels; p += 2) {
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
        const Ints first = sums[p][v];
        const Ints second = sums[p + 1][v];
        sums[p][v] = hn::ConcatLowerLower(kInts, second, first);
        sums[p + 1][v] = hn::ConcatUpperUpper(kInts, second, first);
      }
    }
  }

  template <int Words>
  PLAIT_INLINE void add(const std::byte* const* windows, int64_t offset, const int32_t* rows) {
    Ints inputs[(Pixels + 1) / 2];
    PLAIT_UNROLL for (int p = 0; p < Pixels; p += 2) {
      uint64_t pair[2] = {};
      __builtin_memcpy(&pair[0], windows[p] + offset, Words * sizeof(*rows));
      __builtin_memcpy(&pair[1], windows[lesser(p + 1, Pixels - 1)] + offset,
                       Words * sizeof(*rows));
      inputs[p / 2] = Ints{vreinterpretq_s32_u64(uint64x2_t{pair[0], pair[1]})};
    }
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Ints first = load(rows + v * kLanes);
      const Ints low = Words == 2 ? first : hn::InterleaveLower(kInts, first, splat(0));
      const Ints high = Words == 2 ? load(rows + (Vectors + v) * kLanes)
                                   : hn::InterleaveUpper(kInts, first, splat(0));
      PLAIT_UNROLL for (int p = 0; p < Pixels; p += 2) {
        add_matrix<T>(sums[p][v], inputs[p / 2], low);
        add_matrix<T>(sums[p + 1][v], inputs[p / 2], high);
      }
    }
  }
};

template <class T, int Pixels, int Vectors>
using TileSums = std::conditional_t<kByMatrices<T>, SumsByMatrices<T, Pixels, Vectors>,
                                    SumsByLane<T, Pixels, Vectors>>;

// The two rows of a step trade places so that each channel's two words lie side by side. An odd
// last row stays as it is.
inline void arrange_for_matrices(int32_t* rows, int64_t words, int64_t width) {
  for (; words >= 2; words -= 2, rows += 2 * width) {
    for (int32_t* upper = rows; upper < rows + width; upper += kLanes) {
      const Ints first = load(upper);
      const Ints second = load(upper + width);
      store(hn::InterleaveLower(kInts, first, second), upper, Whole{});
      store(hn::InterleaveUpper(kInts, first, second), upper + width, Whole{});
    }
  }
}

// For pairs of int16.
inline void arrange_in_planes(int32_t* rows, int64_t words, int64_t width) {
  for (int64_t i = 0; i < words * width; i += kLanes)
    store(load_weights<2>(rows + i), rows + i, Whole{});
}

template <class T>
constexpr ProductKernels::Arrange kArrange = kByMatrices<T>   ? arrange_for_matrices
                                             : kDepth<T> == 2 ? arrange_in_planes
                                                              : nullptr;

}  // namespace
}  // namespace plait::cpu
