// A caller's frame, once it is known to lie within its bytes.
#pragma once

#include <cstddef>

#include "frames/fit.h"
#include "frames/row_kernels.h"

namespace plait::frames {

struct Plane {
  const uint8_t* data = nullptr;
  size_t stride = 0;
  size_t row_bytes = 0;
  size_t bytes = 0;  // up to the end of the last row
};

struct Frame {
  Size size;
  Packing packing;
  bool is_reversed;  // its first colour is blue
  Plane pixels;
  Plane chroma;  // of half the height, if it is semi-planar
  YuvFactors yuv;
};

// Throws invalid_argument, naming what is wrong.
Frame checked_frame(const plait_frame& frame);

}  // namespace plait::frames
