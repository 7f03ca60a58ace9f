// The vector loops of a conversion, each over one row. A table of them is compiled for each
// instruction set, and all give the same bits.
//
// Between the loops a row is three planes of floats, `pitch` apart, and the lanes run along it.
// Every such row has room for whole vectors, so no loop has a tail but those that write the input.
#pragma once

#include <cstdint>
#include <span>

namespace plait::frames {

inline constexpr int64_t kMostLanes = 8;
// A kernel may read so many bytes after a row of a frame, which then weigh nothing.
inline constexpr int64_t kOverread = 8;

// How a row of a frame holds its pixels.
enum class Packing : uint8_t {
  grey,
  three_bytes,
  four_bytes,
  semi_planar,
  yuyv,
  four_floats,  // may be read one pixel further, and must be finite there
};

// From luma and two chroma samples to three colours, of which the first follows the second sample:
// from Y, U and V to red, green and blue.
struct YuvFactors {
  float black;
  float luma;
  float first_by_second;
  float green_by_first;
  float green_by_second;
  float last_by_first;
};

// A filter along a row, as `count` pairs of neighbouring pixels for each pixel of the result. A
// word holds both neighbours in most packings. Each array has `count` rows of `pitch` entries.
struct TapPairs {
  const int32_t* columns;  // of the left neighbour
  const float* left_weights;
  const float* right_weights;
  int64_t count;
  int64_t width;
  int64_t pitch;
  bool only_picks;  // each left neighbour is the result, as at an equal width or a third of it
};

struct SourceRow {
  Packing packing;
  const uint8_t* pixels;
  const uint8_t* chroma;
  YuvFactors yuv;
  bool is_reversed;  // its first colour is blue
};

enum class Channels : uint8_t { grey, planar, interleaved };

// What a channel stores for a colour, before rounding: (colour - mean) / divisor + zero_point.
struct ChannelCode {
  int64_t colour;  // 0 for red
  float mean;
  float divisor;
  float zero_point;
};

// A weighted sum of rows, and how to encode it.
struct Blend {
  const float* const* rows;
  const float* weights;
  int64_t count;
  int64_t width;
  int64_t pitch;
  Channels channels;
  const ChannelCode* codes;
};

struct RowKernels {
  // Gives red, green and blue at the result's width.
  void (*sample)(const SourceRow& row, const TapPairs& taps, float* planes);
  // Gives the input's values in its order. Planar ones are `pitch` apart.
  void (*blend)(const Blend& blend, float* values);
  // Both round to the nearest, with ties to even. The first clamps to the 256 values from `least`.
  void (*to_bytes)(const float* values, int64_t count, float least, void* to);
  void (*to_halves)(const float* values, int64_t count, void* to);
};

extern const RowKernels kBaselineRowKernels;
extern const RowKernels kAvx2RowKernels;

// Those that this machine can run, best first.
std::span<const RowKernels* const> usable_row_kernels();

}  // namespace plait::frames
