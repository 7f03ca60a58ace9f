// A frame's conversion by its definition: a pixel at a time, in doubles, with no table.
#pragma once

#include <vector>

#include "frames/fit.h"

namespace plait::test {

// The input's pixels, as rows of red, green and blue from 0 to 255, or of one grey. The frame has
// every stride and plane spelt out.
std::vector<double> plain_pixels(const plait_frame& frame, const frames::Fit& fit,
                                 const plait_frame_options& options, bool is_grey);

}  // namespace plait::test
