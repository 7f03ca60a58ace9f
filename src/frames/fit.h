// Where a frame lies in an input, and the way back for coordinates.
//
// Both areas of a Fit are of whole pixels. So a crop or a letterbox is a plain resize between two
// rectangles, as it was in the model's training, and the way back is exact.
#pragma once

#include <cstdint>

#include "plait/frame.h"

namespace plait::frames {

using Fit = plait_fit;

struct Size {
  int64_t width;
  int64_t height;

  bool operator==(const Size&) const = default;
};

// Of a frame or an input.
inline constexpr int64_t kLongestSide = 1'000'000;

// Throws unless each side is from 1 to kLongestSide. `what` has the size, for the message.
void check_size(const char* what, Size size);

// The other side of a rectangle like `of_side` by `of_other`, if one is `side`. At least 1.
int64_t side_in_proportion(int64_t side, int64_t of_side, int64_t of_other);

Fit fit_of(plait_fit_mode mode, Size frame, Size input);

plait_point to_frame(const Fit& fit, plait_point point, plait_units units);
// Cut to the frame. An edge that is NaN becomes 0.
plait_box to_frame(const Fit& fit, plait_box box, plait_units units);

}  // namespace plait::frames
