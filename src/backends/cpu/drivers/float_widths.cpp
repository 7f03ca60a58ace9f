#include "backends/cpu/drivers/float_widths.h"

#include "backends/cpu/packing/word_squares.h"

namespace plait::cpu {
namespace {

using WordBits = Vector<uint32_t, kSquareSide>;

// These two do as the constructors do, without the branches. The result is in the low bits.
WordBits narrowed_bits(WordBits bits, Half /*type*/) {
  constexpr uint32_t kRebias = (127 - 15) << 23;
  const WordBits magnitude = bits & 0x7fffffff;
  const auto size = std::bit_cast<Words>(magnitude);
  const WordBits normal = (magnitude - kRebias + 0xfff + (magnitude >> 13 & 1)) >> 13;
  const WordBits subnormal =
      std::bit_cast<WordBits>(std::bit_cast<Vector<float, kSquareSide>>(magnitude) + 0.5F) -
      0x3f000000;
  const WordBits special = std::bit_cast<WordBits>(((size > 0x7f800000) & 0x200) | 0x7c00);
  return (bits >> 16 & 0x8000) | (size >= 0x477ff000  ? special
                                  : size < 0x38800000 ? subnormal
                                                      : normal);
}

WordBits narrowed_bits(WordBits bits, BFloat16 /*type*/) {
  const Words is_nan = std::bit_cast<Words>(bits & 0x7fffffff) > 0x7f800000;
  return (is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <class Narrow>
void narrow_floats(const void* input, void* output, int64_t count) {
  const auto* from = static_cast<const float*>(input);
  auto* to = static_cast<Narrow*>(output);
  int64_t i = 0;
  for (; i + kSquareSide <= count; i += kSquareSide) {
    const WordBits bits = narrowed_bits(load_vector<uint32_t, kSquareSide>(from + i), Narrow{});
    const auto halves = __builtin_convertvector(bits, Vector<uint16_t, kSquareSide>);
    copy_bytes(to + i, &halves, sizeof halves);
  }
  for (; i < count; ++i) to[i] = Narrow(from[i]);
}

template <class Narrow>
void widen_to_floats(const void* input, void* output, int64_t count) {
  const auto* from = static_cast<const Narrow*>(input);
  auto* to = static_cast<float*>(output);
  int64_t i = 0;
  for (; i + kSquareSide <= count; i += kSquareSide) {
    const Words words = words_of<float>(from + i, 0, 1);
    copy_bytes(to + i, &words, sizeof words);
  }
  std::copy(from + i, from + count, to + i);
}

}  // namespace

ElementMap float_width_map(DType from, DType to) {
  if (to == DType::f32)
    return from == DType::f16 ? widen_to_floats<Half> : widen_to_floats<BFloat16>;
  return to == DType::f16 ? narrow_floats<Half> : narrow_floats<BFloat16>;
}

}  // namespace plait::cpu
