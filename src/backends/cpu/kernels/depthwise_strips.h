// The depthwise micro-kernel for any window: a strip of a few pixels, through all their channels.
//
// It therefore reads memory in order. Pixels often lie a power of two apart, so that a kernel which
// follows one vector along the row finds them all in a few sets of the cache.
//
// Each row of the filter is taken in pieces of a few taps, which stay in registers while the
// strip's columns pass by.
#pragma once

#include "backends/cpu/kernels/depthwise_channels.h"

namespace plait::cpu {
namespace {

// As many as keep two pipes of multiply-adds busy, if that leaves registers for the taps.
constexpr int strip_pixels(int taps) { return taps < 7 ? 8 : 7; }

// Columns are counted in elements from the start of a row.
struct Strip {
  const std::byte* const* window;
  int64_t first_word;  // of each column; floats leave out the rows of padding
  int64_t end_word;
  int64_t pixel;  // the first
  int64_t pixel_step;
  int64_t pixels;
  int64_t column;       // of the first pixel's first tap
  int64_t column_step;  // from pixel to pixel
  int64_t tap_step;
  uint64_t end_column;  // of what it reads
  int64_t repeats;      // along the row, for one that is not ragged
};

// Walks over positions that are a step apart. An address can add a small multiple of the step by
// itself, so only every third costs an instruction.
template <class Position>
struct Walk {
  Position base;
  int64_t step;

  // For 0, 1, 2 and so on.
  PLAIT_INLINE Position at(int index) {
    if (index > 0 && index % 3 == 0) base = advanced(base, 3 * step);
    return base + index % 3 * step;
  }
};

// Any epilogue. One loop serves every kind of strip, which keeps the code small.
template <class T, int Depth, int Vectors>
HWY_NOINLINE void write_strip(const DepthwiseArgs& args, const VectorOf<T> (*sums)[Vectors],
                              int64_t pixel, int64_t pixel_step, int64_t pixels, int64_t channel) {
  const DepthwiseChannels<T, Depth, Vectors> channels(args, channel);
  const Part part{static_cast<int>(lesser(args.end_channel - channel, kLanes))};
  with_finish<T>(args.epilogue, [&](const auto& finish) PLAIT_INLINE_LAMBDA {
    for (int64_t p = 0; p < pixels; ++p) {
      channels.write(args, sums[p], pixel + p * pixel_step, part, finish);
    }
  });
}

// A ragged one lacks some pixels or columns.
template <class T, int Depth, int Pixels, int Vectors, bool IsRagged>
class StripSums : DepthwiseChannels<T, Depth, Vectors> {
 public:
  PLAIT_INLINE StripSums(const DepthwiseArgs& args, int64_t first) : Base(args, first) {
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Vector bias = this->bias(args, v);
      PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) sums_[p][v] = bias;
    }
  }

  // The piece from that tap on, in every row. Several taps need each pixel's next tap to be the
  // first of the pixel that is `Stride` on.
  template <int Taps, int Stride, class Extent>
  PLAIT_INLINE void add(const DepthwiseArgs& args, const Strip& strip, int64_t tap, Extent extent) {
    const int64_t column_words = Base::words(args) * kLanes;
    const int64_t column = strip.column + tap * strip.tap_step + this->channel;
    const int64_t step = Taps == 1 ? strip.column_step : strip.tap_step;
    const WordOf<T>* const first = this->weights + tap * column_words;
    for (int64_t word = strip.first_word; word < strip.end_word; ++word) {
      Vector taps[Taps][Vectors];
      Walk<const WordOf<T>*> weights_at{advanced(first, word * kLanes), column_words};
      PLAIT_UNROLL for (int t = 0; t < Taps; ++t) {
        const WordOf<T>* const next = weights_at.at(t);
        PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
          taps[t][v] = load_weights<Depth>(next + v * args.size * column_words);
        }
      }
      const T* rows[Depth];
      PLAIT_UNROLL for (int y = 0; y < Depth; ++y) {
        rows[y] = reinterpret_cast<const T*>(strip.window[word * Depth + y]);
      }
      add_columns<Stride>(args, rows, column, step, strip.end_column, taps, extent);
    }
  }

  template <class Extent>
  PLAIT_INLINE void write(const DepthwiseArgs& args, const Strip& strip, Extent extent) const {
    const Epilogue& epilogue = args.epilogue;
    if constexpr (!kIsQuantized<T>) {
      if (HWY_LIKELY(epilogue.residual == nullptr && epilogue.slopes == nullptr)) {
        return write_plain(epilogue, strip, extent);
      }
    }
    Vector copy[Pixels][Vectors];
    PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) copy[p][v] = sums_[p][v];
    }
    write_strip<T, Depth, Vectors>(args, copy, strip.pixel, strip.pixel_step, strip.pixels,
                                   this->channel);
  }

 private:
  using Base = DepthwiseChannels<T, Depth, Vectors>;
  using Vector = VectorOf<T>;

  template <int Stride, int Taps, class Extent>
  PLAIT_INLINE void add_columns(const DepthwiseArgs& args, const T* const* rows, int64_t column,
                                int64_t step, uint64_t end, const Vector (&taps)[Taps][Vectors],
                                Extent extent) {
    constexpr int kColumns = (Pixels - 1) * Stride + Taps;
    Walk<const T*> inner{IsRagged ? nullptr : advanced(rows[0], column), step};
    PLAIT_UNROLL for (int i = 0; i < kColumns; ++i) {
      Vector inputs[Vectors];
      if (IsRagged && i > 0) column = advanced(column, step);
      if constexpr (!IsRagged) {
        const T* const from = inner.at(i);
        interleave<1, 1>(&from, 0, extent, inputs);
      } else if (HWY_LIKELY(static_cast<uint64_t>(column) < end)) {
        interleave<Depth, Depth>(rows, column, extent, inputs);
      } else if constexpr (sizeof(T) == 1) {
        PLAIT_UNROLL for (Ints& input : inputs) input = repeated_word<Depth>(args.input_zero_point);
      } else {
        continue;
      }
      PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
        const int t = i - p * Stride;
        if (t < 0 || t >= Taps) continue;
        PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
          sums_[p][v] = dot<Depth>(sums_[p][v], inputs[v], taps[t][v]);
        }
      }
    }
  }

  template <class Extent>
  PLAIT_INLINE void write_plain(const Epilogue& epilogue, const Strip& strip, Extent extent) const {
    const Writer write(epilogue.limits);
    auto* const output = static_cast<float*>(epilogue.output);
    Walk<float*> pixels{advanced(output, strip.pixel * epilogue.output_stride + this->channel),
                        strip.pixel_step * epilogue.output_stride};
    PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
      if (IsRagged && p == strip.pixels) break;
      float* const to = pixels.at(p);
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) write(sums_[p][v], to + v * kLanes, extent);
    }
  }

  Vector sums_[Pixels][Vectors];
};

// One group of vectors. The taps that make no whole piece are taken one by one.
template <class T, int Depth, int Vectors, int Taps, int Stride, bool IsRagged, class Extent>
PLAIT_INLINE void compute_channels(const DepthwiseArgs& args, const Strip& strip, int64_t channel,
                                   Extent extent) {
  StripSums<T, Depth, strip_pixels(Taps), Vectors, IsRagged> sums(args, channel);
  sums.template add<Taps, Stride>(args, strip, 0, extent);
  if (HWY_UNLIKELY(args.size > Taps)) {
    int64_t tap = Taps;
    for (; Stride == 1 && tap + Taps <= args.size; tap += Taps) {
      sums.template add<Taps, Stride>(args, strip, tap, extent);
    }
    for (; Taps > 1 && tap < args.size; ++tap) sums.template add<1, 1>(args, strip, tap, extent);
  }
  sums.write(args, strip, extent);
}

template <class T, int Depth, int Vectors, int Taps, int Stride, bool IsRagged, bool IsWhole>
HWY_NOINLINE void compute_strip(const DepthwiseArgs& args, const Strip& shared, int64_t begin,
                                int64_t end) {
  Strip strip = shared;  // a local copy, which no store can alias
  for (int64_t i = 0; i < strip.repeats; ++i) {
    for (int64_t channel = begin; channel < end; channel += Vectors * kLanes) {
      if constexpr (IsWhole) {
        compute_channels<T, Depth, Vectors, Taps, Stride, IsRagged>(args, strip, channel, Whole{});
      } else {
        const Part part{static_cast<int>(lesser(end - channel, kLanes))};
        compute_channels<T, Depth, Vectors, Taps, Stride, IsRagged>(args, strip, channel, part);
      }
    }
    strip.pixel += strip.pixels * strip.pixel_step;
    strip.column += strip.pixels * strip.column_step;
  }
}

// Those for one length of piece.
struct StripKernels {
  using Kernel = void (*)(const DepthwiseArgs&, const Strip&, int64_t channel, int64_t end);
  int pixels;
  Kernel inner;
  Kernel ragged;  // with masks, it takes a part of a vector too
};

// NEON's vectors are short, and it loads two with one instruction.
constexpr int kStripVectors = kIsNeon ? 2 : 1;

// Only floats come here often enough to deserve code for the inner strips.
template <class T, int Depth, int Taps, int Stride>
constexpr StripKernels strip_kernels() {
  constexpr auto kRagged = compute_strip<T, Depth, kStripVectors, Taps, Stride, true, !kHasMasks>;
  if constexpr (kIsQuantized<T> || Taps == 1) {
    return {strip_pixels(Taps), kRagged, kRagged};
  } else {
    return {strip_pixels(Taps), compute_strip<T, Depth, kStripVectors, Taps, Stride, false, true>,
            kRagged};
  }
}

// The length that leaves the fewest pieces and single taps.
template <class T, int Depth, int Stride>
PLAIT_INLINE StripKernels kernels_for_pieces(int64_t size) {
  if constexpr (!kIsQuantized<T>) {
    const auto parts = [&](int taps) { return size / taps + size % taps; };
    if (size >= 7 && parts(7) <= lesser(parts(5), parts(3))) {
      return strip_kernels<T, Depth, 7, Stride>();
    }
    if (size >= 5 && parts(5) <= parts(3)) return strip_kernels<T, Depth, 5, Stride>();
  }
  return strip_kernels<T, Depth, 3, Stride>();
}

// A dilated strip takes pixels that are one dilation apart, unless it would find too few.
template <class T, int Depth>
PLAIT_INLINE StripKernels choose_strips(const DepthwiseArgs& args, int64_t& pixel_step) {
  pixel_step = 1;
  if (args.size >= 3 && args.stride == 1 &&
      (args.dilation == 1 || 3 * args.dilation <= args.output_width)) {
    pixel_step = args.dilation;
    return kernels_for_pieces<T, Depth, 1>(args.size);
  }
  if constexpr (!kIsQuantized<T>) {
    if (args.size >= 3 && args.stride == 2 && args.dilation == 1) {
      return kernels_for_pieces<T, Depth, 2>(args.size);
    }
  }
  return strip_kernels<T, Depth, 1, 1>();
}

template <class T, int Depth>
PLAIT_INLINE void move_to_row(const DepthwiseArgs& args, int64_t row, Strip& strip) {
  using Channels = DepthwiseChannels<T, Depth, 1>;
  strip.window = Channels::window_of(args, row);
  strip.first_word = 0;
  strip.end_word = Channels::words(args);
  const auto can_leave_out = [&](int64_t y) {
    return !kIsQuantized<T> && strip.first_word < strip.end_word && strip.window[y] == args.padding;
  };
  while (can_leave_out(strip.first_word)) ++strip.first_word;
  while (can_leave_out(strip.end_word - 1)) --strip.end_word;
}

// Returns whether it is ragged there. If not, it repeats for as long as that stays so.
PLAIT_INLINE bool move_to_pixel(const DepthwiseArgs& args, int64_t row, int64_t x, int most_pixels,
                                Strip& strip) {
  const int64_t step = strip.pixel_step;
  const auto last_column = [&](int64_t pixels) {
    return (x + (pixels - 1) * step) * args.stride + (args.size - 1) * args.dilation - args.pad;
  };
  const auto exist = [&](int64_t pixels) { return x + (pixels - 1) * step < args.output_width; };
  const auto are_inside = [&](int64_t pixels) {
    return exist(pixels) && last_column(pixels) < args.input_width;
  };
  strip.pixel = row * args.output_width + x;
  strip.column = (x * args.stride - args.pad) * args.channels;
  for (strip.pixels = most_pixels; !exist(strip.pixels);) --strip.pixels;
  const bool is_ragged = strip.column < 0 || !are_inside(most_pixels);
  strip.repeats = 1;
  while (!is_ragged && step == 1 && are_inside((strip.repeats + 1) * most_pixels)) ++strip.repeats;
  const int64_t end = lesser(last_column(strip.repeats * strip.pixels) + 1, args.input_width);
  strip.end_column = end < 0 ? 0 : end * args.channels;
  return is_ragged;
}

template <class T, int Depth>
void compute_strips(const DepthwiseArgs& args) {
  Strip strip{};
  const StripKernels kernels = choose_strips<T, Depth>(args, strip.pixel_step);
  strip.column_step = strip.pixel_step * args.stride * args.channels;
  strip.tap_step = args.dilation * args.channels;
  const int64_t begin = args.first_channel;
  const int64_t end = args.end_channel;
  const int64_t whole_end = end - (end - begin) % (kStripVectors * kLanes);
  const StripKernels::Kernel for_rest = [&] {
    if constexpr (kHasMasks) {
      return kernels.ragged;
    } else {
      return compute_strip<T, Depth, 1, 1, 1, true, false>;
    }
  }();
  for (int64_t row = 0; row < args.rows; ++row) {
    move_to_row<T, Depth>(args, row, strip);
    for (int64_t group = 0; group < args.output_width;
         group += strip.repeats * kernels.pixels * strip.pixel_step) {
      for (int64_t x = group; x < lesser(group + strip.pixel_step, args.output_width); ++x) {
        const bool is_ragged = move_to_pixel(args, row, x, kernels.pixels, strip);
        (is_ragged ? kernels.ragged : kernels.inner)(args, strip, begin, whole_end);
        if (whole_end < end) for_rest(args, strip, whole_end, end);
      }
    }
  }
}

}  // namespace
}  // namespace plait::cpu
