// The micro-kernels of backpropagation. Plain data only, as in table.h.
#pragma once

#include <cstdint>

namespace plait::cpu {

// A filter's gradient is summed a block at a time: so many pixels, and so many of either side's
// channels. The pitch is an odd number of cache lines, so that the pixels fall into all its sets.
inline constexpr int kGradientPixels = 96;
inline constexpr int kGradientChannels = 192;
inline constexpr int kGradientPitch = kGradientChannels + 16;
inline constexpr int kGradientTaps = 3;  // that a depthwise one takes at once

// sums[i][o] += x[pixel][i] * dy[pixel][o]. Both have kGradientPitch, and dy has whole vectors.
struct OuterProducts {
  const float* x;
  const float* dy;
  int64_t pixels;
  int64_t inputs;
  int64_t outputs;
  float* sums;
  int64_t sums_stride;
};

// sums[tap][c] += x[pixel][tap][c] * dy[pixel][c]
struct DepthwiseProducts {
  const float* const (*x)[kGradientTaps];
  const float* dy;
  int64_t pixels;
  int64_t taps;  // that count. All of x's can be read.
  int64_t channels;
  float* sums;
  int64_t stride;  // of dy and of the sums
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
  void (*add_outer_products)(const OuterProducts&);
  void (*add_depthwise_products)(const DepthwiseProducts&);
  void (*add_at_maxima)(const PoolWindow&);
  // `dx` may be either input.
  void (*pass_within)(float low, float high, const float* y, const float* dy, float* dx,
                      int64_t count);
};

// CMakeLists.txt makes a unit for each of these.
extern const GradientKernels kBaselineGradientKernels, kAvx2GradientKernels, kAvx512GradientKernels;

}  // namespace plait::cpu
