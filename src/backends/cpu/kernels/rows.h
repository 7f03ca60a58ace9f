// Kernels that take a whole row at a time: softmax, normalizations and arg-max.
#pragma once

#include "backends/cpu/kernels/pool.h"
#include "backends/cpu/kernels/transcendental.h"

namespace plait::cpu {
namespace {

// In every lane. It may pass over a NaN, which spoils a softmax by itself.
template <class T>
PLAIT_INLINE auto largest_in(const T* row, int64_t length) {
  auto largest = Largest<T>::neutral();
  if constexpr (kIsQuantized<T>) {
    for_each_vector(0, length, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
      largest = hn::Max(or_else(load(row + i, extent), extent, largest), largest);
    });
  } else {
    largest = fold_row(
        length, largest,
        [](Floats so_far, Floats next) PLAIT_INLINE_LAMBDA { return hn::Max(next, so_far); },
        [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA { return load(row + i, extent); });
  }
  return hn::MaxOfLanes(hn::DFromV<decltype(largest)>(), largest);
}

// In every lane. A long row is halved, since a float sum drifts as it grows.
template <class Term>
Floats sum_of(const float* row, int64_t length, const Term& term) {
  if (length > kLongestSum * kLanes) {
    return sum_of(row, length / 2, term) + sum_of(row + length / 2, length - length / 2, term);
  }
  const Floats sum = fold_row(
      length, splat(0.0F), [](Floats a, Floats b) PLAIT_INLINE_LAMBDA { return a + b; },
      [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA { return term(load(row + i, extent)); });
  return hn::SumOfLanes(kFloats, sum);
}

// Each pass ends in the long latency of a sum across lanes. Going over several rows hides it, and
// lets the exponentials run on from row to row.
inline void softmax_rows(const SoftmaxArgs& args, const float* x, float* y, int64_t rows) {
  const int64_t length = args.length;
  const Floats beta = splat(args.beta);
  for (int64_t first = 0; first < rows * length; first += length) {
    const Floats largest = largest_in(x + first, length);
    map_vectors(x + first, y + first, length,
                [&](Floats value) PLAIT_INLINE_LAMBDA { return (value - largest) * beta; });
  }
  map_vectors(y, y, rows * length,
              [](Floats value) PLAIT_INLINE_LAMBDA { return exp_of_negative(value); });
  for (float* row = y; row < y + rows * length; row += length) {
    const Floats reciprocal = splat(1.0F) / sum_of(row, length, [](Floats value) { return value; });
    map_vectors(row, row, length,
                [&](Floats value) PLAIT_INLINE_LAMBDA { return value * reciprocal; });
  }
}

inline void softmax_f32(const SoftmaxArgs& args, const void* input, void* output) {
  const int64_t batch = 1 + 1024 / args.length;
  for (int64_t row = 0; row < args.rows; row += batch) {
    softmax_rows(args, static_cast<const float*>(input) + row * args.length,
                 static_cast<float*>(output) + row * args.length, lesser(batch, args.rows - row));
  }
}

inline void softmax_row(const SoftmaxArgs& args, const int8_t* x, int8_t* y) {
  const Ints largest = largest_in(x, args.length);
  int64_t sum = 0;
  for (int64_t i = 0, top = hn::GetLane(largest); i < args.length; ++i)
    sum += args.table[top - x[i]];

  const int64_t quotient = (int64_t{1} << 62) / sum;
  const Floats reciprocal = splat(static_cast<float>(quotient) * args.reciprocal_unit);
  const Writer write(args.limits);
  for_each_vector(0, args.length, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    const Ints distance = largest - or_else(load(x + i, extent), extent, largest);
    write(to_float(hn::GatherIndex(kInts, args.table, distance)) * reciprocal, y + i, extent);
  });
}

inline void softmax_i8(const SoftmaxArgs& args, const void* input, void* output) {
  for (int64_t first = 0; first < args.rows * args.length; first += args.length) {
    softmax_row(args, static_cast<const int8_t*>(input) + first,
                static_cast<int8_t*>(output) + first);
  }
}

inline void log_softmax(const float* row, float* output, int64_t length) {
  const Floats largest = largest_in(row, length);
  // The largest element's 1 is left out of the sum, where it would absorb the small terms.
  const Floats others = sum_of(row, length, [largest](Floats x) {
    return hn::IfThenZeroElse(hn::Eq(x, largest), exp_of_negative(x - largest));
  });
  const Floats ties = sum_of(row, length, [largest](Floats x) {
    return hn::IfThenElseZero(hn::Eq(x, largest), splat(1.0F));
  });
  const Floats excess = splat(__builtin_log1pf(hn::GetLane(others) + (hn::GetLane(ties) - 1)));
  for_each_vector(0, length, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    store(load(row + i, extent) - largest - excess, output + i, extent);
  });
}

inline void l2_normalize(const float* row, float* output, int64_t length, float least_norm) {
  Floats unit = splat(1.0F);
  const auto square = [&](Floats x) { return (x * unit) * (x * unit); };
  Floats sum = sum_of(row, length, square);
  if (hn::GetLane(sum) == kInfinity) {
    unit = splat(0x1p-80F);
    sum = sum_of(row, length, square);
  }
  const Floats norm = clamp(hn::Sqrt(sum), splat(least_norm) * unit, splat(kInfinity));
  const Floats reciprocal = splat(1.0F) / norm;
  for_each_vector(0, length, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    store(load(row + i, extent) * unit * reciprocal, output + i, extent);
  });
}

// As integers, absolute values keep their order, and NaN comes after them all.
inline float largest_size(const float* first, int64_t rows, int64_t stride, int64_t length) {
  const auto later = [](Floats a, Floats b) PLAIT_INLINE_LAMBDA {
    return hn::BitCast(kFloats, hn::Max(hn::BitCast(kInts, a), hn::BitCast(kInts, b)));
  };
  Floats largest = splat(0.0F);
  for (int64_t row = 0; row < rows; ++row) {
    largest = fold_row(length, largest, later, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
      return hn::Abs(load(first + row * stride + i, extent));
    });
  }
  return hn::GetLane(hn::BitCast(kFloats, hn::MaxOfLanes(kInts, hn::BitCast(kInts, largest))));
}

// Whether float32 is enough for a row. It is not if the squares leave its range, or if the row is
// so flat that the mean's rounding error would show.
PLAIT_INLINE bool suits_float32(float mean, float variance, float epsilon) {
  const float spread = variance + epsilon;
  return (variance > mean * mean * 0x1p-12F || mean == 0) && spread > 0x1p-100F &&
         spread < kInfinity;
}

HWY_NOINLINE inline void layer_norm_in_float64(const LayerNormArgs& args, const float* x,
                                               float* y) {
  const auto count = static_cast<double>(args.length);
  double sum = 0;
  for (int64_t i = 0; args.centres && i < args.length; ++i) sum += x[i];
  const double mean = sum / count;
  double squares = 0;
  for (int64_t i = 0; i < args.length; ++i) squares += (x[i] - mean) * (x[i] - mean);
  const double factor = 1 / __builtin_sqrt(squares / count + args.epsilon);
  for (int64_t i = 0; i < args.length; ++i) {
    const double scaled = (x[i] - mean) * factor * (args.gamma != nullptr ? args.gamma[i] : 1);
    y[i] = static_cast<float>(scaled + (args.beta != nullptr ? args.beta[i] : 0));
  }
}

// The variance is of the centred values, since the mean square less the squared mean would cancel.
// As in `softmax_rows`, each pass goes over several rows.
inline void layer_norm(const LayerNormArgs& shared, const float* input, float* output,
                       int64_t rows) {
  constexpr int64_t kAbreast = 4;
  const LayerNormArgs args = shared;
  const int64_t length = args.length;
  const Floats count = splat(static_cast<float>(length));
  for (int64_t first = 0; first < rows; first += kAbreast) {
    const int64_t batch = lesser(kAbreast, rows - first);
    const float* const x = input + first * length;
    Floats means[kAbreast];
    Floats variances[kAbreast];
    Floats factors[kAbreast];
    for (int64_t row = 0; row < batch; ++row) {
      const auto itself = [](Floats value) { return value; };
      means[row] = args.centres ? sum_of(x + row * length, length, itself) / count : splat(0.0F);
    }
    for (int64_t row = 0; row < batch; ++row) {
      const auto square = [mean = means[row]](Floats value) {
        return (value - mean) * (value - mean);
      };
      variances[row] = sum_of(x + row * length, length, square) / count;
      factors[row] = splat(1.0F) / hn::Sqrt(variances[row] + splat(args.epsilon));
    }
    for (int64_t row = 0; row < batch; ++row) {
      if (!suits_float32(hn::GetLane(means[row]), hn::GetLane(variances[row]), args.epsilon)) {
        layer_norm_in_float64(shared, x + row * length, output + (first + row) * length);
        continue;
      }
      for_each_vector(0, length, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
        Floats y = (load(x + row * length + i, extent) - means[row]) * factors[row];
        if (args.gamma != nullptr) y = y * load(args.gamma + i, extent);
        if (args.beta != nullptr) y = y + load(args.beta + i, extent);
        store(y, output + (first + row) * length + i, extent);
      });
    }
  }
}

// Each key has the value above the index's complement, so one maximum finds the first largest.
inline void arg_max_i8(const int8_t* input, int64_t rows, int64_t length, int sign,
                       int32_t* indices) {
  constexpr int32_t kLastIndex = kMaxArgMaxLength - 1;
  const Ints weight = splat(sign * (kLastIndex + 1));
  const Ints first_ranks = splat(kLastIndex) - hn::Iota(kInts, 0);
  for (int64_t row = 0; row < rows; ++row, input += length) {
    Ints best = splat(INT32_MIN);
    for_each_vector(0, length, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
      const Ints key =
          load(input + i, extent) * weight + first_ranks - splat(static_cast<int32_t>(i));
      best = hn::Max(best, or_else(key, extent, best));
    });
    indices[row] = kLastIndex - (hn::GetLane(hn::MaxOfLanes(kInts, best)) & kLastIndex);
  }
}

}  // namespace
}  // namespace plait::cpu
