// Takes sums of products from registers to memory: requantization, activation, residual, PReLU.
#pragma once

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

// Writes results straight out. It holds copies, since any store might alias the arguments.
template <class T>
class PlainFinish {
 public:
  explicit PlainFinish(const Epilogue& epilogue)
      : write_(epilogue.limits),
        multipliers_(epilogue.multipliers),
        output_(static_cast<T*>(epilogue.output)),
        stride_(epilogue.output_stride) {}

  template <class Sum, class Extent>
  PLAIT_INLINE void operator()(Sum sum, int64_t pixel, int64_t channel, Extent extent) const {
    write_(scaled(sum, channel), address(pixel, channel), extent);
  }

 protected:
  template <class Sum>
  PLAIT_INLINE Floats scaled(Sum sum, int64_t channel) const {
    if constexpr (kIsQuantized<T>) return to_float(sum) * load(multipliers_ + channel);
    return to_float(sum);
  }
  PLAIT_INLINE T* address(int64_t pixel, int64_t channel) const {
    return output_ + pixel * stride_ + channel;
  }

  Writer write_;

 private:
  const float* multipliers_;
  T* output_;
  int64_t stride_;
};

// Applies the operations that were fused after the product, with each one's own rounding.
template <class T>
class FusedFinish : PlainFinish<T> {
 public:
  explicit FusedFinish(const Epilogue& epilogue)
      : PlainFinish<T>(epilogue),
        write_sum_(epilogue.sum_limits),
        read_(epilogue.residual_zero_point),
        residual_(static_cast<const T*>(epilogue.residual)),
        residual_stride_(epilogue.residual_stride),
        own_multiplier_(epilogue.own_multiplier),
        residual_multiplier_(epilogue.residual_multiplier),
        slopes_(epilogue.slopes) {}

  template <class Sum, class Extent>
  PLAIT_INLINE void operator()(Sum sum, int64_t pixel, int64_t channel, Extent extent) const {
    const auto residual = [&]() PLAIT_INLINE_LAMBDA {
      return to_float(read_(residual_ + pixel * residual_stride_ + channel, extent));
    };
    if constexpr (kIsQuantized<T>) {
      const Floats own = round_to_even(this->write_.limit_steps(this->scaled(sum, channel)));
      write_sum_(own * splat(own_multiplier_) + residual() * splat(residual_multiplier_),
                 this->address(pixel, channel), extent);
    } else {
      Floats value = this->write_.limit(sum);
      if (residual_ != nullptr) value = write_sum_.limit(value + residual());
      if (slopes_ != nullptr) {
        value = hn::IfThenElse(value < splat(0.0F), value * load(slopes_ + channel), value);
      }
      store(value, this->address(pixel, channel), extent);
    }
  }

 private:
  Writer write_sum_;
  Reader<T> read_;
  const T* residual_;
  int64_t residual_stride_;
  float own_multiplier_;
  float residual_multiplier_;
  const float* slopes_;
};

// Calls `write_tile(finish)`, so that the choice is made once for a tile and not for each vector.
template <class T, class WriteTile>
PLAIT_INLINE void with_finish(const Epilogue& epilogue, const WriteTile& write_tile) {
  if (epilogue.residual == nullptr && epilogue.slopes == nullptr) {
    write_tile(PlainFinish<T>(epilogue));
  } else {
    write_tile(FusedFinish<T>(epilogue));
  }
}

}  // namespace
}  // namespace plait::cpu
