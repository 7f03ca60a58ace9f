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
inline constexpr WinogradAxis kF63{6, 3, 8, {0.5F, 1, 2}, 6.8F};
inline constexpr WinogradAxis kF25{2, 5, 6, {0.625F, 1.625F}, 2.4F};
inline constexpr WinogradAxis kF45{4, 5, 8, {0.5F, 1, 2}, 5.5F};
inline constexpr WinogradAxis kF65{6, 5, 10, {0.375F, 0.875F, 1.25F, 2.125F}, 15.2F};
inline constexpr WinogradAxis kF47{4, 7, 10, {0.375F, 0.875F, 1.25F, 2.25F}, 13.3F};

struct WinogradForm {
  WinogradAxis height;
  WinogradAxis width;
};

// The driver turns those of one row for a filter that runs down a column.
inline constexpr WinogradForm kWinogradForms[] = {{kF23, kF23}, {kF43, kF43}, {kF25, kF25},
                                                  {kF11, kF43}, {kF11, kF63}, {kF11, kF45},
                                                  {kF11, kF65}, {kF11, kF47}};
inline constexpr int kWinogradFormCount = sizeof kWinogradForms / sizeof(WinogradForm);

// The pixels that one transform reads or writes. Only some of its rows and columns may exist: the
// others are read as zeros, or not written.
struct Patch {
  struct Part {
    int16_t begin;
    int16_t end;
  };

  int64_t corner;  // the first pixel's index, which it need not have
  Part rows;
  Part columns;
};

// Some patches of one array of pixels, and their transforms.
struct Patches {
  const Patch* first;
  int64_t count;
  int64_t row_step;  // within a patch, in pixels
  int64_t column_step;
  int64_t channels;

  float* transformed;  // in whole vectors
  int64_t patch_stride;
  int64_t point_stride;
};

// ProductKernels has one of these for each of kWinogradForms.
struct WinogradKernels {
  // A filter's pixels are its taps. Both give the largest absolute value in each patch, or NaN.
  using Forward = void (*)(const Patches&, const float* pixels, float* largest);
  Forward transform_filter;
  Forward transform_input;
  // For the channels from that one on. It overwrites the transforms.
  void (*transform_output)(const Patches&, int64_t channel, const Epilogue&);
};

}  // namespace plait::cpu
