// The forms of Winograd's convolution, and what their driver and kernels know of each other. Like
// kernels/table.h, this is on both sides of the line between instruction sets: plain data only.
//
// F(m, r) gives m outputs of a filter with r taps for m + r - 1 products. It evaluates the filter
// and the input as polynomials at that many points, multiplies, and interpolates. A form has one
// such algorithm along each axis.
#pragma once

#include "backends/cpu/kernels/table.h"

namespace plait::cpu {

struct WinogradAxis {
  int outputs;
  int taps;
  int points;
  // Besides zero and infinity, the points are these and their negatives. They are the short binary
  // fractions that magnify rounding errors least.
  float roots[4];
  // By how much: the root mean square for the worst output, where a plain sum has 1.
  float error_growth;
};

inline constexpr WinogradAxis kF11{1, 1, 1, {}, 1};
inline constexpr WinogradAxis kF23{2, 3, 4, {1}, 1.3F};
inline constexpr WinogradAxis kF43{4, 3, 6, {0.625F, 1.625F}, 2.8F};
inline constexpr WinogradAxis kF25{2, 5, 6, {0.625F, 1.625F}, 2.4F};
inline constexpr WinogradAxis kF47{4, 7, 10, {0.375F, 0.875F, 1.25F, 2.25F}, 13.3F};

struct WinogradForm {
  WinogradAxis height;
  WinogradAxis width;
};

inline constexpr WinogradForm kWinogradForms[] = {{kF23, kF23}, {kF43, kF43}, {kF25, kF25},
                                                  {kF11, kF43}, {kF43, kF11}, {kF11, kF47},
                                                  {kF47, kF11}};
inline constexpr int kWinogradFormCount = sizeof kWinogradForms / sizeof(WinogradForm);

// Tiles that lie side by side in an image, and their transforms.
struct TileRun {
  int64_t row;  // of the first tile's first pixel; padding is outside the image
  int64_t column;
  int64_t tiles;
  int64_t height;  // of the image
  int64_t width;
  int64_t channel;  // the first
  int64_t channels;

  float* transformed;  // in whole vectors
  int64_t tile_stride;
  int64_t point_stride;
};

// ProductKernels has one of these for each of kWinogradForms.
struct WinogradKernels {
  // From [tap][count] to [point][count], where `count` is in whole vectors.
  void (*transform_filter)(const float* taps, float* points, int64_t count);
  // Takes all channels.
  void (*transform_input)(const TileRun&, const float* image);
  // The epilogue is at the image's first pixel.
  void (*transform_output)(const TileRun&, const Epilogue&);
};

}  // namespace plait::cpu
