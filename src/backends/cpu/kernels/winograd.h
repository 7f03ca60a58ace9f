// The three transforms of Winograd's convolution, for any form in winograd_forms.h.
//
// Lanes are channels. The matrices are never written out: their entries follow from the roots at
// compile time. The points are in the order 0, +root, -root, ..., infinity, and each pair shares
// its work, since at -x a polynomial is its even part less its odd part.
#pragma once

#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/winograd_forms.h"

namespace plait::cpu {
namespace {

constexpr int kMostRoots = sizeof WinogradAxis::roots / sizeof(float);
constexpr int kMostPowers = 2 * kMostRoots;

// What the transforms need to know of one point.
struct PointTerms {
  float powers[kMostPowers];
  // The product of (y - root^2) over all other roots, from its constant term up. With y = x^2 it
  // vanishes at all other pairs of points.
  float vanishing[kMostRoots + 1];
  // One over the product of the distances to all other finite points.
  float scale;
};

constexpr PointTerms terms_at(double point, const WinogradAxis& axis) {
  PointTerms terms{.powers = {1}, .vanishing = {1}};
  for (int i = 1; i < kMostPowers; ++i) {
    terms.powers[i] = static_cast<float>(terms.powers[i - 1] * point);
  }
  double distances = point == 0 ? 1 : 2 * point * point;
  for (const double root : axis.roots) {
    if (root == 0 || root == point) continue;
    distances *= point * point - root * root;
    for (int i = kMostRoots; i >= 0; --i) {
      const double shifted = i > 0 ? terms.vanishing[i - 1] : 0;
      terms.vanishing[i] = static_cast<float>(shifted - root * root * terms.vanishing[i]);
    }
  }
  terms.scale = static_cast<float>(1 / distances);
  return terms;
}

struct AxisTerms {
  PointTerms zero;
  PointTerms roots[kMostRoots];
};

constexpr AxisTerms terms_of(const WinogradAxis& axis) {
  AxisTerms terms{.zero = terms_at(0, axis)};
  for (int i = 0; i < kMostRoots; ++i) terms.roots[i] = terms_at(axis.roots[i], axis);
  return terms;
}

// One axis of a form, as constants.
template <int Form, WinogradAxis WinogradForm::*Member>
struct AxisOf {
  static constexpr WinogradAxis kAxis = kWinogradForms[Form].*Member;
  static constexpr AxisTerms kTerms = terms_of(kAxis);
  static constexpr int kPairs = (kAxis.points - 1) / 2;
};
template <int Form>
using HeightOf = AxisOf<Form, &WinogradForm::height>;
template <int Form>
using WidthOf = AxisOf<Form, &WinogradForm::width>;

// ---- Along one axis: each takes kFrom vectors to kTo ----

template <class Axis>
struct FilterTransform {
  static constexpr int kFrom = Axis::kAxis.taps;
  static constexpr int kTo = Axis::kAxis.points;

  PLAIT_INLINE static void apply(const Floats* taps, Floats* points) {
    points[0] = taps[0] * splat(Axis::kTerms.zero.scale);
    PLAIT_UNROLL for (int pair = 0; pair < Axis::kPairs; ++pair) {
      const PointTerms& root = Axis::kTerms.roots[pair];
      Floats parts[2] = {taps[0], taps[1] * splat(root.powers[1])};
      PLAIT_UNROLL for (int i = 2; i < kFrom; ++i) {
        parts[i % 2] = hn::MulAdd(taps[i], splat(root.powers[i]), parts[i % 2]);
      }
      points[2 * pair + 1] = (parts[0] + parts[1]) * splat(root.scale);
      points[2 * pair + 2] = (parts[0] - parts[1]) * splat(root.scale);
    }
    points[kTo - 1] = taps[kFrom - 1];
  }
};

template <class Axis>
struct InputTransform {
  static constexpr int kFrom = Axis::kAxis.points;
  static constexpr int kTo = Axis::kAxis.points;

  PLAIT_INLINE static void apply(const Floats* pixels, Floats* points) {
    points[0] = weigh<Axis::kPairs>(Axis::kTerms.zero, pixels);
    PLAIT_UNROLL for (int pair = 0; pair < Axis::kPairs; ++pair) {
      const PointTerms& root = Axis::kTerms.roots[pair];
      const Floats odd = weigh<Axis::kPairs - 1>(root, pixels + 1);
      const Floats even = weigh<Axis::kPairs - 1>(root, pixels + 2);
      points[2 * pair + 1] = hn::MulAdd(odd, splat(root.powers[1]), even);
      points[2 * pair + 2] = hn::NegMulAdd(odd, splat(root.powers[1]), even);
    }
    points[kTo - 1] = weigh<Axis::kPairs>(Axis::kTerms.zero, pixels + 1);
  }

  // Every other pixel, times the terms of the vanishing polynomial. The highest is 1.
  template <int64_t Degree>
  PLAIT_INLINE static Floats weigh(const PointTerms& point, const Floats* pixels) {
    Floats sum = pixels[2 * Degree];
    PLAIT_UNROLL for (int64_t i = 0; i < Degree; ++i) {
      sum = hn::MulAdd(pixels[2 * i], splat(point.vanishing[i]), sum);
    }
    return sum;
  }
};

template <class Axis>
struct OutputTransform {
  static constexpr int kFrom = Axis::kAxis.points;
  static constexpr int kTo = Axis::kAxis.outputs;

  PLAIT_INLINE static void apply(const Floats* points, Floats* pixels) {
    PLAIT_UNROLL for (int i = 1; i + 1 < kTo; ++i) pixels[i] = splat(0.0F);
    pixels[0] = points[0];
    pixels[kTo - 1] = points[kFrom - 1];
    PLAIT_UNROLL for (int pair = 0; pair < Axis::kPairs; ++pair) {
      const Floats plus = points[2 * pair + 1];
      const Floats minus = points[2 * pair + 2];
      const Floats parts[2] = {plus + minus, plus - minus};
      pixels[0] = pixels[0] + parts[0];
      PLAIT_UNROLL for (int i = 1; i < kTo; ++i) {
        const Floats power = splat(Axis::kTerms.roots[pair].powers[i]);
        pixels[i] = hn::MulAdd(parts[i % 2], power, pixels[i]);
      }
    }
  }
};

// ---- Along both ----

template <class Transform>
PLAIT_INLINE void transform_line(const Floats* from, Floats* to) {
  if constexpr (Transform::kFrom == 1) {
    *to = *from;
  } else {
    Transform::apply(from, to);
  }
}

// Takes `read(y, x)` down each column, then along each row, to `write(y, x, value)`.
template <template <class> class Transform, int Form, class Read, class Write>
PLAIT_INLINE void transform_tile(const Read& read, const Write& write) {
  using Down = Transform<HeightOf<Form>>;
  using Across = Transform<WidthOf<Form>>;
  Floats columns[Across::kFrom][Down::kTo];
  PLAIT_UNROLL for (int x = 0; x < Across::kFrom; ++x) {
    Floats column[Down::kFrom];
    PLAIT_UNROLL for (int y = 0; y < Down::kFrom; ++y) column[y] = read(y, x);
    transform_line<Down>(column, columns[x]);
  }
  PLAIT_UNROLL for (int y = 0; y < Down::kTo; ++y) {
    Floats row[Across::kFrom];
    Floats results[Across::kTo];
    PLAIT_UNROLL for (int x = 0; x < Across::kFrom; ++x) row[x] = columns[x][y];
    transform_line<Across>(row, results);
    PLAIT_UNROLL for (int x = 0; x < Across::kTo; ++x) write(y, x, results[x]);
  }
}

// ---- The kernels ----

template <int Form>
void transform_filter(const float* taps, float* points, int64_t count) {
  static constexpr WinogradAxis kWidth = kWinogradForms[Form].width;
  for (int64_t i = 0; i < count; i += kLanes) {
    transform_tile<FilterTransform, Form>(
        [&](int y, int x)
            PLAIT_INLINE_LAMBDA { return load(taps + (y * kWidth.taps + x) * count + i); },
        [&](int y, int x, Floats value) PLAIT_INLINE_LAMBDA {
          store(value, points + (y * kWidth.points + x) * count + i, Whole{});
        });
  }
}

// A bit for each of `count` positions, from `first` on, that is within [0, size).
PLAIT_INLINE uint32_t inside_bits(int64_t first, int count, int64_t size) {
  const auto below = [&](int64_t bound) {
    return bound <= first ? 0 : (1U << lesser(bound - first, count)) - 1;
  };
  return below(size) & ~below(0);
}

// This and `write_tile` take one vector of channels. Inlined in the loops, each of their addresses
// would become a variable on the stack.
template <int Form, bool HasPadding>
HWY_NOINLINE void read_tile(const TileRun& run, const float* image, int64_t column, int64_t channel,
                            float* to) {
  const int64_t pixel_stride = run.channels;
  const int64_t row_stride = run.width * pixel_stride;
  const int64_t point_stride = run.point_stride;
  const int64_t corner = run.row * row_stride + column * pixel_stride + channel;
  const uint32_t rows = inside_bits(run.row, HeightOf<Form>::kAxis.points, run.height);
  const uint32_t columns = inside_bits(column, WidthOf<Form>::kAxis.points, run.width);
  const Part part{static_cast<int>(lesser(run.channels - channel, kLanes))};
  transform_tile<InputTransform, Form>(
      [&](int y, int x) PLAIT_INLINE_LAMBDA {
        if (HasPadding && ((columns >> x & 1) == 0 || (rows >> y & 1) == 0)) return splat(0.0F);
        return load(image + (corner + x * pixel_stride + y * row_stride), part);
      },
      [&](int /*y*/, int /*x*/, Floats value) PLAIT_INLINE_LAMBDA {
        store(value, to, Whole{});
        to += point_stride;
      });
}

template <int Form>
void transform_input(const TileRun& run, const float* image) {
  constexpr WinogradForm kForm = kWinogradForms[Form];
  const bool rows_are_inside = run.row >= 0 && run.row + kForm.height.points <= run.height;
  for (int64_t tile = 0; tile < run.tiles; ++tile) {
    const int64_t column = run.column + tile * kForm.width.outputs;
    const bool is_inside =
        rows_are_inside && column >= 0 && column + kForm.width.points <= run.width;
    const auto read = is_inside ? read_tile<Form, false> : read_tile<Form, true>;
    for (int64_t channel = 0; channel < run.channels; channel += kLanes) {
      read(run, image, column, channel, run.transformed + tile * run.tile_stride + channel);
    }
  }
}

template <int Form, class Finish>
HWY_NOINLINE void write_tile(const TileRun& run, const float* from, Floats bias, int64_t column,
                             int64_t channel, const Finish& shared_finish) {
  const Finish finish = shared_finish;  // a copy, since any store might alias the original
  const int64_t width = run.width;
  const int64_t rows = run.height - run.row;
  const int64_t corner = run.row * width + column;
  const int64_t point_stride = run.point_stride;
  const Part part{static_cast<int>(lesser(run.channel + run.channels - channel, kLanes))};
  transform_tile<OutputTransform, Form>(
      [&](int y, int x) PLAIT_INLINE_LAMBDA {
        return load(from + x * point_stride + y * (WidthOf<Form>::kAxis.points * point_stride));
      },
      [&](int y, int x, Floats sum) PLAIT_INLINE_LAMBDA {
        if (HWY_UNLIKELY(y >= rows || x >= width - column)) return;
        finish(sum + bias, corner + y * width + x, channel, part);
      });
}

template <int Form>
void transform_output(const TileRun& run, const Epilogue& epilogue) {
  const float* biases = static_cast<const float*>(epilogue.initial) + run.channel;
  with_finish<float>(epilogue, [&](const auto& finish) PLAIT_INLINE_LAMBDA {
    for (int64_t tile = 0; tile < run.tiles; ++tile) {
      const int64_t column = run.column + tile * WidthOf<Form>::kAxis.outputs;
      const float* sums = run.transformed + tile * run.tile_stride;
      for (int64_t i = 0; i < run.channels; i += kLanes) {
        write_tile<Form>(run, sums + i, load(biases + i), column, run.channel + i, finish);
      }
    }
  });
}

// Counts down to the list of all forms. Only a unit that names it compiles the transforms.
template <class T, int Left = kWinogradFormCount, int... Forms>
struct WinogradTable : WinogradTable<T, Left - 1, Left - 1, Forms...> {};

template <class T, int... Forms>
struct WinogradTable<T, 0, Forms...> {
  static constexpr WinogradKernels kKernels[] = {
      {transform_filter<Forms>, transform_input<Forms>, transform_output<Forms>}...};
};

}  // namespace
}  // namespace plait::cpu
