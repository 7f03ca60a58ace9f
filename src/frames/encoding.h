// How pixels, from 0 to 255, become what an input stores: normalized, and then quantized.
#pragma once

#include <array>

#include "frames/row_kernels.h"
#include "graph/tensor.h"
#include "plait/frame.h"

namespace plait::frames {

// A pixel becomes (pixel - mean) / deviation. Each is of red, green and blue.
struct Statistics {
  std::array<double, 3> mean;
  std::array<double, 3> deviation;
};

// For any choice but the default.
Statistics statistics_of(plait_normalize normalize);

// Whether the pixels themselves suit an input whose normalization is unknown. One of plain integers
// normalizes them itself. An 8-bit one's range is that of the normalized pixels, so they fill it
// rightly, unless its colours were normalized differently.
bool takes_pixels(const Tensor& input);

// Before rounding.
inline float stored_for(float pixel, const ChannelCode& code) {
  return (pixel - code.mean) / code.divisor + code.zero_point;
}

// For each channel, in the input's order.
using Encoding = std::array<ChannelCode, 3>;

// Throws if the options' normalization is unsound, or if the input needs one and they have none.
Encoding encoding_of(const Tensor& input, bool is_grey, const plait_frame_options& options);

}  // namespace plait::frames
