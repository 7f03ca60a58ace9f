// The one rule of quantized arithmetic, which gives every back end the same bits:
//
//   1. subtract zero points and accumulate exactly, in 32-bit integers;
//   2. multiply once, in float32, by a multiplier made here;
//   3. round half to even, add the output's zero point, clamp.
//
// An operation that needs more than that writes its order of operations beside its definition.
#pragma once

#include <cmath>
#include <cstdint>

#include "graph/activation.h"
#include "graph/tensor.h"

namespace plait {

// The longest sum of 8-bit values that is sure to fit in 32 bits.
inline constexpr int64_t kMaxQuantizedTerms = 1 << 23;

// Step 3. The bounds are whole steps from the zero point, so clamping commutes with rounding.
struct Rounding {
  float low;
  float high;
  int32_t zero_point;

  // NaN gives the lower bound.
  int32_t operator()(float steps) const {
    return static_cast<int32_t>(std::nearbyint(steps > low ? std::min(steps, high) : low)) +
           zero_point;
  }
};

Rounding rounding_for(const Tensor& output, Activation activation = {});

// For step 2: turns multiples of `unit` into steps of `output`.
inline float multiplier(double unit, const Tensor& output) {
  return static_cast<float>(unit / output.scale());
}

// The same for one output channel of a convolution or a fully connected layer.
inline float product_multiplier(const Tensor& input, const Tensor& weights, int64_t channel,
                                const Tensor& output) {
  return multiplier(double{input.scale()} * weights.quantization.scale(channel), output);
}

}  // namespace plait
