// Takes sums of products from registers to memory: requantization, activation, residual, PReLU.
#pragma once

#include "backends/cpu/kernels/dots.h"
#include "backends/cpu/kernels/numbers.h"

namespace plait::cpu {
namespace {

template <class T>
constexpr bool kHasWideSums = sizeof(T) == 2;

PLAIT_INLINE void carry(Ints& low, Ints& high) {
  high = high + hn::ShiftRight<kLowBits>(low);
  low = hn::And(low, splat((1 << kLowBits) - 1));
}

// Below 2^48 both parts convert exactly, so the sum is rounded just once.
PLAIT_INLINE Floats join_parts(Ints low, Ints high) {
  carry(low, high);
  return hn::MulAdd(to_float(high), splat(float{1 << kLowBits}), to_float(low));
}

// What the product itself gives. A stage holds copies, since any store might alias the arguments.
template <class T>
class PlainResults {
 public:
  explicit PlainResults(const Epilogue& epilogue)
      : write(epilogue.limits), multipliers_(epilogue.multipliers) {}

  template <class Sum, class Extent>
  PLAIT_INLINE Floats operator()(Sum sum, int64_t /*pixel*/, int64_t channel,
                                 Extent /*extent*/) const {
    if constexpr (kIsQuantized<T>) return to_float(sum) * load(multipliers_ + channel);
    return to_float(sum);
  }

  Writer write;

 private:
  const float* multipliers_;
};

// What the operations fused after the product give, with each one's own rounding.
template <class T>
class FusedResults {
 public:
  explicit FusedResults(const Epilogue& epilogue)
      : write(epilogue.slopes == nullptr ? epilogue.sum_limits : kNoLimits),
        plain_(epilogue),
        sum_(epilogue.sum_limits),
        read_(epilogue.residual_zero_point),
        residual_(static_cast<const T*>(epilogue.residual)),
        residual_channels_(epilogue.residual_channels),
        own_multiplier_(epilogue.own_multiplier),
        residual_multiplier_(epilogue.residual_multiplier),
        slopes_(epilogue.slopes) {}

  template <class Sum, class Extent>
  PLAIT_INLINE Floats operator()(Sum sum, int64_t pixel, int64_t channel, Extent extent) const {
    const Floats own = plain_(sum, pixel, channel, extent);
    if constexpr (kIsQuantized<T>) {
      return round_to_even(plain_.write.limit_steps(own)) * splat(own_multiplier_) +
             residual(pixel, channel, extent) * splat(residual_multiplier_);
    } else {
      Floats value = plain_.write.limit(own);
      if (residual_ != nullptr) value = value + residual(pixel, channel, extent);
      if (slopes_ == nullptr) return value;
      if (residual_ != nullptr) value = sum_.limit(value);
      return hn::IfThenElse(value < splat(0.0F), value * load(slopes_ + channel), value);
    }
  }

  Writer write;

 private:
  static constexpr Limits kNoLimits{-__builtin_inff(), __builtin_inff(), 0};

  template <class Extent>
  PLAIT_INLINE Floats residual(int64_t pixel, int64_t channel, Extent extent) const {
    const T* from = residual_ + pixel * residual_channels_ + channel;
    if constexpr (kIsQuantized<T>) return to_float(read_(from, extent));
    const int64_t left = residual_channels_ - channel;
    return to_float(read_(from, Part{static_cast<int>(left < 0 ? 0 : lesser(left, kLanes))}));
  }

  PlainResults<T> plain_;
  Writer sum_;
  Reader<T> read_;
  const T* residual_;
  int64_t residual_channels_;
  float own_multiplier_;
  float residual_multiplier_;
  const float* slopes_;
};

// What a dynamic product gives. Its integer sums become floats, and go on as any float's would.
class RealResults : public FusedResults<float> {
 public:
  explicit RealResults(const Epilogue& epilogue)
      : FusedResults(epilogue), multipliers_(epilogue.multipliers), bias_(epilogue.real_bias) {}

  template <class Extent>
  PLAIT_INLINE Floats operator()(Ints sum, int64_t pixel, int64_t channel, Extent extent) const {
    const Floats real = to_float(sum) * load(multipliers_ + channel) + load(bias_ + channel);
    return FusedResults::operator()(real, pixel, channel, extent);
  }

 private:
  const float* multipliers_;
  const float* bias_;
};

// Writes vectors that follow each other, of which the last may be a part.
template <class Write, int Count, class T>
PLAIT_INLINE void write_run(const Write& write, const Floats (&values)[Count], T* to, Part last) {
#if defined(PLAIT_X86) || defined(PLAIT_NEON)
  if constexpr (sizeof(T) == 1 && Count > 1) {
    return write.packed(values, to, (Count - 1) * kLanes + last.count);
  }
#endif
  PLAIT_UNROLL for (int v = 0; v + 1 < Count; ++v) write(values[v], to + v * kLanes, Whole{});
  write(values[Count - 1], to + (Count - 1) * kLanes, last);
}

// Takes a pixel's sums, from some channel on, to the output.
template <class T, class Results>
class Finish {
 public:
  explicit Finish(const Epilogue& epilogue)
      : results_(epilogue),
        output_(static_cast<T*>(epilogue.output)),
        stride_(epilogue.output_stride) {}

  template <class Sum, class Extent>
  PLAIT_INLINE void operator()(Sum sum, int64_t pixel, int64_t channel, Extent extent) const {
    results_.write(results_(sum, pixel, channel, extent), output_ + pixel * stride_ + channel,
                   extent);
  }

  // For `Count` vectors, which `sum_at(v)` gives.
  template <int Count, class SumAt>
  PLAIT_INLINE void run(const SumAt& sum_at, int64_t pixel, int64_t channel, Part last) const {
    Floats values[Count];
    PLAIT_UNROLL for (int v = 0; v < Count; ++v) {
      const int64_t first = channel + v * kLanes;
      values[v] = v + 1 < Count ? results_(sum_at(v), pixel, first, Whole{})
                                : results_(sum_at(v), pixel, first, last);
    }
    write_run(results_.write, values, output_ + pixel * stride_ + channel, last);
  }

 private:
  Results results_;
  T* output_;
  int64_t stride_;
};

// Calls `write_tile(finish)`, so that the choice is made once for a tile and not for each vector.
template <class T, class WriteTile>
PLAIT_INLINE void with_finish(const Epilogue& epilogue, const WriteTile& write_tile) {
  if (epilogue.residual == nullptr && epilogue.slopes == nullptr) {
    write_tile(Finish<T, PlainResults<T>>(epilogue));
  } else {
    write_tile(Finish<T, FusedResults<T>>(epilogue));
  }
}

}  // namespace
}  // namespace plait::cpu
