// The row kernels for one instruction set, over the compiler's vectors of PLAIT_LANES words.
//
// Unlike Highway's under GCC 12, these are real vectors on every x86-64. Nothing here may call an
// inline function of another file, since the linker could hand this unit's copy to an old CPU.

#include <utility>

#include "frames/row_kernels.h"

namespace plait::frames {
namespace {

constexpr int64_t kLanes = PLAIT_LANES;
static_assert(kMostLanes % kLanes == 0);

using Floats [[gnu::vector_size(4 * kLanes)]] = float;
using Words [[gnu::vector_size(4 * kLanes)]] = int32_t;
using EachLane = std::make_integer_sequence<int, kLanes>;

template <class T>
T load(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(T value, void* to) {
  __builtin_memcpy(to, &value, sizeof value);
}

// With a scalar bound, GCC would compare and select.
Floats at_least(Floats values, float least) {
  const Floats bound = Floats{} + least;
  return values > bound ? values : bound;
}

Floats at_most(Floats values, float most) {
  const Floats bound = Floats{} + most;
  return values < bound ? values : bound;
}

struct Colours {
  Floats first;
  Floats green;
  Floats last;
};

struct Neighbours {
  Colours left;
  Colours right;
};

// ---- From a frame's row to colours ----

// For each column, the word that lies so many `Step`s into the row, after its `Ignored` bits are
// cleared. Plain loads are faster than a gather instruction on most processors.
template <int Step, int Ignored = 0, int... Lane>
[[gnu::always_inline]] inline Words words_at(const uint8_t* row, const int32_t* columns,
                                             std::integer_sequence<int, Lane...> /*lanes*/) {
  return Words{load<int32_t>(row + int64_t{Step} * (columns[Lane] & ~Ignored))...};
}

Floats byte_of(Words words, int position) {
  return __builtin_convertvector(words >> 8 * position & 0xff, Floats);
}

Colours colours_of(Words words) {
  return {byte_of(words, 0), byte_of(words, 1), byte_of(words, 2)};
}

// Each pixel is clamped before it is weighed, as if the whole frame had been converted first.
[[gnu::always_inline]] inline Colours colours_of(const YuvFactors& yuv, Floats luma, Floats first,
                                                 Floats second) {
  const auto clamped = [](Floats colour) { return at_most(at_least(colour, 0), 255); };
  luma = at_least(luma - yuv.black, 0) * yuv.luma;
  first -= 128;
  second -= 128;
  return {clamped(luma + second * yuv.first_by_second),
          clamped(luma + first * yuv.green_by_first + second * yuv.green_by_second),
          clamped(luma + first * yuv.last_by_first)};
}

template <Packing Kind>
[[gnu::always_inline]] inline Neighbours neighbours_at(const SourceRow& row,
                                                       const int32_t* columns) {
  const uint8_t* const pixels = row.pixels;
  const Words is_odd = (load<Words>(columns) & 1) != 0;
  if constexpr (Kind == Packing::grey) {
    const Words greys = words_at<1>(pixels, columns, EachLane());
    const Floats left = byte_of(greys, 0);
    const Floats right = byte_of(greys, 1);
    return {{left, left, left}, {right, right, right}};
  } else if constexpr (Kind == Packing::semi_planar) {
    const Words luma = words_at<1>(pixels, columns, EachLane());
    const Words left = words_at<1, 1>(row.chroma, columns, EachLane());
    const Words right = is_odd ? left >> 16 : left;
    return {colours_of(row.yuv, byte_of(luma, 0), byte_of(left, 0), byte_of(left, 1)),
            colours_of(row.yuv, byte_of(luma, 1), byte_of(right, 0), byte_of(right, 1))};
  } else if constexpr (Kind == Packing::yuyv) {
    const Words left = words_at<2, 1>(pixels, columns, EachLane());
    const Words right = is_odd ? words_at<2, 1>(pixels + 4, columns, EachLane()) : left;
    const Floats left_luma = byte_of(is_odd ? left >> 16 : left, 0);
    const Floats right_luma = byte_of(is_odd ? right : right >> 16, 0);
    return {colours_of(row.yuv, left_luma, byte_of(left, 1), byte_of(left, 3)),
            colours_of(row.yuv, right_luma, byte_of(right, 1), byte_of(right, 3))};
  } else if constexpr (Kind == Packing::four_floats) {
    const auto at = [&](int offset) {
      return __builtin_bit_cast(Floats, words_at<16>(pixels + 4 * offset, columns, EachLane()));
    };
    return {{at(0), at(1), at(2)}, {at(4), at(5), at(6)}};
  } else {
    constexpr int kStep = Kind == Packing::three_bytes ? 3 : 4;
    return {colours_of(words_at<kStep>(pixels, columns, EachLane())),
            colours_of(words_at<kStep>(pixels + kStep, columns, EachLane()))};
  }
}

template <Packing Kind>
[[gnu::always_inline]] inline Colours filtered(const SourceRow& row, const TapPairs& taps,
                                               int64_t x) {
  Colours sum{};
  for (int64_t at = x; at < taps.count * taps.pitch; at += taps.pitch) {
    const auto [left, right] = neighbours_at<Kind>(row, taps.columns + at);
    const auto left_weight = load<Floats>(taps.left_weights + at);
    const auto right_weight = load<Floats>(taps.right_weights + at);
    sum.first = sum.first + left.first * left_weight + right.first * right_weight;
    sum.green = sum.green + left.green * left_weight + right.green * right_weight;
    sum.last = sum.last + left.last * left_weight + right.last * right_weight;
  }
  return sum;
}

// The arguments are copies, which no store can change.
template <Packing Kind>
void sample_packed(const SourceRow row, const TapPairs taps, float* planes) {
  float* const first = planes + (row.is_reversed ? 2 * taps.pitch : 0);
  float* const last = planes + (row.is_reversed ? 0 : 2 * taps.pitch);
  const auto put = [&](const Colours& colours, int64_t x) {
    store(colours.first, first + x);
    store(colours.green, planes + taps.pitch + x);
    store(colours.last, last + x);
  };
  if (taps.only_picks) {
    for (int64_t x = 0; x < taps.width; x += kLanes) {
      put(neighbours_at<Kind>(row, taps.columns + x).left, x);
    }
  } else {
    for (int64_t x = 0; x < taps.width; x += kLanes) put(filtered<Kind>(row, taps, x), x);
  }
}

void sample(const SourceRow& row, const TapPairs& taps, float* planes) {
  switch (row.packing) {
    case Packing::grey: return sample_packed<Packing::grey>(row, taps, planes);
    case Packing::three_bytes: return sample_packed<Packing::three_bytes>(row, taps, planes);
    case Packing::four_bytes: return sample_packed<Packing::four_bytes>(row, taps, planes);
    case Packing::semi_planar: return sample_packed<Packing::semi_planar>(row, taps, planes);
    case Packing::yuyv: return sample_packed<Packing::yuyv>(row, taps, planes);
    case Packing::four_floats: return sample_packed<Packing::four_floats>(row, taps, planes);
  }
}

// ---- From rows of colours to an input's values ----

// One of the three vectors that hold the same pixels with their colours side by side.
template <int Part, int... Lane>
Floats interleaved(const Colours& colours, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int kStart = Part * kLanes;
  const Floats two =
      __builtin_shufflevector(colours.first, colours.green,
                              ((kStart + Lane) % 3 == 1 ? kLanes : 0) + (kStart + Lane) / 3 ...);
  return __builtin_shufflevector(
      two, colours.last, ((kStart + Lane) % 3 == 2 ? kLanes + (kStart + Lane) / 3 : Lane)...);
}

// BT.601's, in a form that leaves a grey as it is.
Floats luminance(const Colours& rgb) {
  return rgb.green + (rgb.first - rgb.green) * 0.299F + (rgb.last - rgb.green) * 0.114F;
}

// A reciprocal would miss ties, and the ends of a range such as -1 to 1.
Floats encoded(Floats colour, const ChannelCode& code) {
  return (colour - code.mean) / code.divisor + code.zero_point;
}

template <Channels Order>
void blend_into(const Blend blend, float* values) {
  const ChannelCode first = blend.codes[0];
  const ChannelCode green = blend.codes[1];
  const ChannelCode last = blend.codes[2];
  for (int64_t x = 0; x < blend.width; x += kLanes) {
    Colours sum{};
    for (int64_t i = 0; i < blend.count; ++i) {
      const float* const row = blend.rows[i] + x;
      sum.first += load<Floats>(row + first.colour * blend.pitch) * blend.weights[i];
      sum.green += load<Floats>(row + blend.pitch) * blend.weights[i];
      sum.last += load<Floats>(row + last.colour * blend.pitch) * blend.weights[i];
    }
    if constexpr (Order == Channels::grey) {
      store(encoded(luminance(sum), first), values + x);
      continue;
    }
    sum = {encoded(sum.first, first), encoded(sum.green, green), encoded(sum.last, last)};
    if constexpr (Order == Channels::planar) {
      store(sum.first, values + x);
      store(sum.green, values + blend.pitch + x);
      store(sum.last, values + 2 * blend.pitch + x);
    } else {
      store(interleaved<0>(sum, EachLane()), values + 3 * x);
      store(interleaved<1>(sum, EachLane()), values + 3 * x + kLanes);
      store(interleaved<2>(sum, EachLane()), values + 3 * x + 2 * kLanes);
    }
  }
}

void blend(const Blend& blend, float* values) {
  switch (blend.channels) {
    case Channels::grey: return blend_into<Channels::grey>(blend, values);
    case Channels::planar: return blend_into<Channels::planar>(blend, values);
    case Channels::interleaved: return blend_into<Channels::interleaved>(blend, values);
  }
}

// ---- From values to narrower elements ----

// Stores the low bits of what `bits_of` makes of each value.
template <class Element, class BitsOf>
void narrow(const float* values, int64_t count, void* to, BitsOf bits_of) {
  using Shorts [[gnu::vector_size(2 * kLanes)]] = uint16_t;
  using Elements [[gnu::vector_size(sizeof(Element) * kLanes)]] = Element;
  auto* const elements = static_cast<Element*>(to);
  for (int64_t i = 0; i < count; i += kLanes) {
    const auto shorts = __builtin_convertvector(bits_of(load<Floats>(values + i)), Shorts);
    const auto narrowed = __builtin_convertvector(shorts, Elements);
    if (i + kLanes <= count) {
      store(narrowed, elements + i);
    } else {
      for (int64_t lane = 0; lane < count - i; ++lane) elements[i + lane] = narrowed[lane];
    }
  }
}

void to_bytes(const float* values, int64_t count, float least, void* to) {
  // A float of this size has no fraction, so the sum's low bits are the rounded integer's.
  constexpr float kRounder = 0x1.8p23F;
  narrow<uint8_t>(values, count, to, [least](Floats each) {
    return __builtin_bit_cast(Words, at_most(at_least(each, least), least + 255) + kRounder);
  });
}

// As Half does it, without the branches.
void to_halves(const float* values, int64_t count, void* to) {
  narrow<uint16_t>(values, count, to, [](Floats each) {
    constexpr int32_t kRebias = (127 - 15) << 23;
    const auto bits = __builtin_bit_cast(Words, each);
    const Floats magnitude = at_most(__builtin_bit_cast(Floats, bits & INT32_MAX), 0x1p16F);
    const auto wide = __builtin_bit_cast(Words, magnitude);
    const Words normal = (wide - kRebias + 0xfff + (wide >> 13 & 1)) >> 13;
    const auto subnormal = __builtin_bit_cast(Words, magnitude + 0.5F);
    return (bits >> 16 & 0x8000) | (magnitude < 0x1p-14F ? subnormal : normal);
  });
}

}  // namespace

const RowKernels PLAIT_TABLE{sample, blend, to_bytes, to_halves};

}  // namespace plait::frames
