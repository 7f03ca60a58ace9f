// The micro-kernels that read a tensor between its elements. Plain data only, as in table.h.
//
// They multiply in float32 and pass over no weight of zero, so a value that is not finite spoils
// more results than it should. Each says whether all its results are finite, and the driver works
// out the others again.
#pragma once

#include <cstdint>

namespace plait::cpu {

struct Tap {
  int32_t offset;
  float weight;
};

// Each result is a run of floats: the weighted sum of the runs at its taps.
struct WeighArgs {
  const Tap* taps;
  const int64_t* firsts;  // each result's first tap, and then the end of the last one's
  int64_t results;
  int64_t length;
};

inline constexpr int kMostGridAxes = 3;
// Positions up to this far are exact in float32, and so are their halves and their reflections.
inline constexpr int64_t kLongestGridAxis = 1 << 21;
inline constexpr int kGridPoints = 128;  // that are located at once

enum class GridEdge : uint8_t { zeros, repeats, reflects };

struct GridArgs {
  int axes;
  int32_t lengths[kMostGridAxes];
  int axis_taps;  // 1 for the nearest element, 2 for a linear filter and 4 for a cubic one
  float cubic_slope;
  GridEdge edge;
  bool aligns_corners;
  int64_t channels;
  int64_t input_stride;  // from channel to channel
  int64_t output_stride;
};

// One tap of each of the points.
struct GridTaps {
  int32_t offsets[kGridPoints];
  float weights[kGridPoints];
};

struct SamplingKernels {
  bool (*weigh)(const WeighArgs&, const float* input, float* output);
  // Some points, in every channel. `work` has an item for each tap of every kGridPoints.
  bool (*sample_grid)(const GridArgs&, const float* input, const float* grid, int64_t points,
                      GridTaps* work, float* output);
};

// CMakeLists.txt makes a unit for each of these.
extern const SamplingKernels kBaselineSamplingKernels, kAvx2SamplingKernels, kAvx512SamplingKernels;

}  // namespace plait::cpu
