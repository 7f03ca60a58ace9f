// The micro-kernels of backpropagation. Plain data only, as in table.h.
#pragma once

#include <cstdint>

namespace plait::cpu {

inline constexpr int kMostPixelPairs = 128;
inline constexpr int kWidestGradientPanel = 64;  // in floats, on any instruction set

// Pixels of x and of dy that one tap of a filter joins, and the sums that they are added to.
struct PixelPairs {
  const float* x;
  const float* dy;
  const int32_t* x_offsets;
  const int32_t* dy_offsets;
  int64_t count;
  int64_t inputs;  // channels of x; unused if depthwise
  int64_t outputs;
  float* sums;  // [input][output]
  int64_t sums_stride;
};

// Some channels of one window of a max pool.
struct PoolWindow {
  const float* x;
  float* dx;
  const int32_t* offsets;  // of its taps, in both
  int64_t taps;
  const float* dy;
  int64_t channels;
};

struct GradientKernels {
  // `panel` has room for kWidestGradientPanel floats for each pair.
  void (*add_outer_products)(const PixelPairs&, float* panel);
  void (*add_depthwise_products)(const PixelPairs&);
  void (*add_at_maxima)(const PoolWindow&);
  // `dx` may be either input.
  void (*pass_within)(float low, float high, const float* y, const float* dy, float* dx,
                      int64_t count);
};

// CMakeLists.txt makes a unit for each of these.
extern const GradientKernels kBaselineGradientKernels, kAvx2GradientKernels, kAvx512GradientKernels;

}  // namespace plait::cpu
