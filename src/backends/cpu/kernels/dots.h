// Products of words, and words made of several rows. Highway has no spelling for most of this.
//
// A word is 32 bits of input. Its depth is the number of inputs in it: one float, two int16, or
// four bytes. Each architecture's file defines:
//
//   kByteDepth, kByteOffset   the deepest exact product for int8, and what it needs added to them
//   interleave_shorts, _bytes one value from each of some rows, for every lane
//   load_weights              packed words, in the order in which those two leave their values
//   dot                       adds the products of each lane's two words; of the weights, only the
//                             first `Count` places may be other than zero
#pragma once

#include "backends/cpu/kernels/simd.h"

#ifdef PLAIT_NEON
#include "backends/cpu/kernels/dots_neon.h"
#else
#include "backends/cpu/kernels/dots_x86.h"
#endif

namespace plait::cpu {
namespace {

template <class T>
constexpr int kDepth = sizeof(T) == 1 ? kByteDepth : 4 / sizeof(T);

template <class Word>
PLAIT_INLINE auto broadcast_word(const std::byte* from) {
  Word word;
  __builtin_memcpy(&word, from, sizeof word);
  return splat(word);
}

// Words of what `Count` rows have at one offset. Any further places in them hold anything.
template <int Depth, int Count, class T, class Extent>
PLAIT_INLINE auto interleave(const T* const* rows, int64_t offset, Extent extent) {
  if constexpr (Depth == 4) {
    return interleave_bytes<Count>(rows, offset, extent);
  } else if constexpr (Depth == 2) {
    return interleave_shorts<Count>(rows, offset, extent);
  } else {
    return load(rows[0] + offset, extent);
  }
}

// The same for vectors that follow each other. Several are whole ones.
template <int Depth, int Count, class T, class Extent, class Vector, int Vectors>
PLAIT_INLINE void interleave(const T* const* rows, int64_t offset, Extent extent,
                             Vector (&words)[Vectors]) {
#ifdef PLAIT_NEON
  if constexpr (sizeof(T) == 1 && Vectors > 1) {
    return interleave_runs<Depth, Count>(rows, offset, words);
  }
#endif
  PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
    words[v] = interleave<Depth, Count>(rows, offset + v * kLanes, extent);
  }
}

// The word that `interleave` gives where every row has this value.
template <int Depth>
PLAIT_INLINE Ints repeated_word(int32_t value) {
  return splat(Depth == 4 ? ((value + kByteOffset) & 0xff) * 0x01010101
                          : (value & 0xffff) * 0x00010001);
}

}  // namespace
}  // namespace plait::cpu
