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

constexpr WinogradAxis axis_with(int outputs, int taps) {
  for (const WinogradForm& form : kWinogradForms) {
    if (form.width.outputs == outputs && form.width.taps == taps) return form.width;
  }
  return kF11;
}

// One axis, as constants. The forms that have it share its code.
template <int Outputs, int Taps>
struct AxisOf {
  static constexpr WinogradAxis kAxis = axis_with(Outputs, Taps);
  static constexpr AxisTerms kTerms = terms_of(kAxis);
  static constexpr int kPairs = (kAxis.points - 1) / 2;
};
template <int Form>
using HeightOf = AxisOf<kWinogradForms[Form].height.outputs, kWinogradForms[Form].height.taps>;
template <int Form>
using WidthOf = AxisOf<kWinogradForms[Form].width.outputs, kWinogradForms[Form].width.taps>;

// ---- Along one axis: each takes kFrom vectors to kTo ----

template <class Axis>
struct FilterTransform {
  static constexpr int kFrom = Axis::kAxis.taps;
  static constexpr int kTo = Axis::kAxis.points;
  static constexpr int kOverlap = kFrom;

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
  static constexpr int kOverlap = Axis::kAxis.taps - 1;  // the pixels that the last tile has read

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

// ---- Lines of pixels ----

// Where the values of some lines are, in floats.
template <class T>
struct Grid {
  T* first;
  int64_t step;  // within a line
  int64_t line_stride;
  int64_t ahead = 0;  // to those that are worth fetching meanwhile
};

// The processor cannot foresee the many short runs that patches are made of. So each fetches the
// pixels of a later patch in its row, this many away.
PLAIT_INLINE int64_t pixels_ahead(const Patches& patches, int outputs) {
  constexpr int64_t kLeastFloats = 384;
  const int64_t tile = outputs * patches.column_step;
  return (kLeastFloats / (tile * patches.channels) + 1) * tile;
}

// Absolute values are ordered as their bits are, with NaN last.
PLAIT_INLINE Ints with_size_of(Floats value, Ints largest) {
  return hn::Max(largest, hn::BitCast(kInts, hn::Abs(value)));
}

// `from` is at the first pixel that is inside, and may be `to`. A ragged line lacks some pixels, or
// ends in part of a vector. Returns each lane's largest size, if it measures.
template <class Transform, bool IsRagged, bool Measures>
HWY_NOINLINE Ints transform_lines(const Grid<const float>& shared_from, Patch::Part inside,
                                  const Grid<float>& shared_to, int lines, int64_t channels) {
  const Grid<const float> from = shared_from;  // copies, since any store might alias the originals
  const Grid<float> to = shared_to;
  const uint32_t inside_bits = (1U << inside.end) - (1U << inside.begin);
  Ints largest = splat(0);
  for (int line = 0; line < lines; ++line) {
    for (int64_t channel = 0; channel < channels; channel += kLanes) {
      const Part part{IsRagged ? static_cast<int>(lesser(channels - channel, kLanes)) : kLanes};
      const float* source = from.first + line * from.line_stride + channel;
      Floats values[Transform::kFrom];
      PLAIT_UNROLL for (int i = 0; i < Transform::kFrom; ++i) {
        values[i] = splat(0.0F);
        if (IsRagged && (inside_bits >> i & 1) == 0) continue;
        values[i] = IsRagged ? load(source, part) : load(source);
        if constexpr (Measures) {
          largest = with_size_of(values[i], largest);
          if (i >= Transform::kOverlap) fetch_ahead<1>(source, from.ahead * 4);
        }
        source = advanced(source, from.step);
      }
      Floats results[Transform::kTo];
      Transform::apply(values, results);
      float* target = to.first + line * to.line_stride + channel;
      PLAIT_UNROLL for (const Floats result : results) {
        store(result, target, Whole{});
        target = advanced(target, to.step);
      }
    }
  }
  return largest;
}

// Filters are transformed only once, so they have no code for whole lines.
template <class Transform, bool IsHot, bool Measures>
PLAIT_INLINE Ints transform_any_lines(const Grid<const float>& from, Patch::Part inside,
                                      const Grid<float>& to, int lines, int64_t channels) {
  if constexpr (IsHot) {
    if (inside.end - inside.begin == Transform::kFrom && channels % kLanes == 0) {
      return transform_lines<Transform, false, Measures>(from, inside, to, lines, channels);
    }
  }
  return transform_lines<Transform, true, true>(from, inside, to, lines, channels);
}

// ---- The kernels ----

// Along each row into the transforms, and then down each of their columns in place.
template <template <class> class Transform, int Form, bool IsHot>
void transform_forward(const Patches& patches, const float* pixels, float* largest) {
  constexpr int kColumns = WidthOf<Form>::kAxis.points;
  const int64_t channels = patches.channels;
  const int64_t point_stride = patches.point_stride;
  const int64_t row_stride = kColumns * point_stride;
  const int64_t ahead = pixels_ahead(patches, WidthOf<Form>::kAxis.outputs) * channels;
  for (int64_t i = 0; i < patches.count; ++i) {
    const auto [corner, rows, columns] = patches.first[i];
    const bool is_empty = rows.begin == rows.end || columns.begin == columns.end;
    const int64_t first =
        is_empty ? 0 : corner + rows.begin * patches.row_step + columns.begin * patches.column_step;
    float* const points = patches.transformed + i * patches.patch_stride;
    float* const first_row = points + rows.begin * row_stride;
    constexpr bool kIsOneRow = HeightOf<Form>::kAxis.points == 1;
    const Ints sizes = transform_any_lines<Transform<WidthOf<Form>>, IsHot, true>(
        {pixels + first * channels, patches.column_step * channels, patches.row_step * channels,
         ahead},
        is_empty ? Patch::Part{} : columns,
        {kIsOneRow ? points : first_row, point_stride, row_stride},
        kIsOneRow ? 1 : rows.end - rows.begin, channels);
    largest[i] = hn::GetLane(hn::BitCast(kFloats, hn::MaxOfLanes(kInts, sizes)));
    if constexpr (!kIsOneRow) {
      transform_any_lines<Transform<HeightOf<Form>>, IsHot, false>(
          {first_row, row_stride, point_stride}, rows, {points, row_stride, point_stride}, kColumns,
          (channels + kLanes - 1) / kLanes * kLanes);
    }
  }
}

// Takes a patch's sums, which lie where its first points did, to the output.
template <class Finish>
HWY_NOINLINE void finish_patch(const Patches& patches, const Patch& patch, const Grid<float>& sums,
                               int64_t channel, const Epilogue& epilogue) {
  const Finish finish(epilogue);
  const float* biases = static_cast<const float*>(epilogue.initial) + channel;
  const int64_t step = sums.step;
  const int64_t column_step = patches.column_step;
  const int rows = patch.rows.end;
  const int columns = patch.columns.end;
  for (int y = 0; y < rows; ++y) {
    const float* const row = sums.first + y * sums.line_stride;
    const int64_t pixel = patch.corner + y * patches.row_step;
    for_each_vector(0, patches.channels, [&](int64_t at, auto extent) PLAIT_INLINE_LAMBDA {
      const Floats bias = load(biases + at);
      for (int x = 0; x < columns; ++x) {
        finish(load(row + x * step + at) + bias, pixel + x * column_step, channel + at, extent);
      }
    });
  }
}

// In place, down each column and then along each row.
template <int Form>
void transform_output(const Patches& patches, int64_t channel, const Epilogue& epilogue) {
  using Down = OutputTransform<HeightOf<Form>>;
  using Across = OutputTransform<WidthOf<Form>>;
  const int64_t point_stride = patches.point_stride;
  const int64_t row_stride = Across::kFrom * point_stride;
  with_finish<float>(epilogue, [&]<class Finish>(const Finish& /*finish*/) PLAIT_INLINE_LAMBDA {
    for (int64_t i = 0; i < patches.count; ++i) {
      const Patch& patch = patches.first[i];
      float* const points = patches.transformed + i * patches.patch_stride;
      if constexpr (Down::kFrom > 1) {
        transform_lines<Down, false, false>({points, row_stride, point_stride}, {},
                                            {points, row_stride, point_stride}, Across::kFrom,
                                            patches.channels);
      }
      const Grid<float> rows{points, point_stride, row_stride};
      transform_lines<Across, false, false>({points, point_stride, row_stride}, {}, rows,
                                            patch.rows.end, patches.channels);
      finish_patch<Finish>(patches, patch, rows, channel, epilogue);
    }
  });
}

// Counts down to the list of all forms. Only a unit that names it compiles the transforms.
template <class T, int Left = kWinogradFormCount, int... Forms>
struct WinogradTable : WinogradTable<T, Left - 1, Left - 1, Forms...> {};

template <class T, int... Forms>
struct WinogradTable<T, 0, Forms...> {
  static constexpr WinogradKernels kKernels[] = {{transform_forward<FilterTransform, Forms, false>,
                                                  transform_forward<InputTransform, Forms, true>,
                                                  transform_output<Forms>}...};
};

}  // namespace
}  // namespace plait::cpu
