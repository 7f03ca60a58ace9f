// All that is decided about a frame's way into an input before a pixel is read.
#pragma once

#include "frames/encoding.h"
#include "frames/fit.h"

namespace plait::frames {

// Where an input has its pixels and its channels.
struct ImageAxes {
  size_t height;  // the width follows
  size_t channels;
  int channel_count;
};

// The channels are last, unless only the axis before the pixels can be them. Null if the input, at
// that shape, is not one image of 1 or 3 channels.
std::optional<ImageAxes> image_axes(const Tensor& input, const Shape& shape);

struct Conversion {
  Shape shape;
  DType dtype;
  Channels channels;
  Fit fit;
  Encoding encoding;
  std::array<uint8_t, 3> padding;
  bool antialias;

  size_t bytes() const { return product(shape) * size_of(dtype); }
  // The input is so many planes of rows, in which a pixel has so many elements.
  int64_t planes() const { return channels == Channels::planar ? 3 : 1; }
  int64_t pixel_elements() const { return channels == Channels::interleaved ? 3 : 1; }
  size_t pixel_bytes() const { return pixel_elements() * size_of(dtype); }
};

// `shape` stands for the input's own. Its open sides follow the frame, unless the options have a
// size. Throws invalid_argument if the input or the options do not suit.
Conversion plan_conversion(Size frame, const Tensor& input, const Shape& shape,
                           const plait_frame_options& options);

}  // namespace plait::frames
