#include "frames/fit.h"

#include <algorithm>

#include "base/error.h"

namespace plait::frames {
namespace {

plait_area whole_area(Size size) {
  return {0, 0, static_cast<int32_t>(size.width), static_cast<int32_t>(size.height)};
}

// The largest area within `room` that has those proportions.
plait_area largest_area(Size room, Size proportions, bool is_centred) {
  Size size = room;
  if (proportions.width * room.height > proportions.height * room.width) {
    size.height = side_in_proportion(room.width, proportions.width, proportions.height);
  } else {
    size.width = side_in_proportion(room.height, proportions.height, proportions.width);
  }
  plait_area area = whole_area(size);
  if (is_centred) {
    area.left = static_cast<int32_t>((room.width - size.width) / 2);
    area.top = static_cast<int32_t>((room.height - size.height) / 2);
  }
  return area;
}

}  // namespace

void check_size(const char* what, Size size) {
  const auto [shorter, longer] = std::minmax(size.width, size.height);
  if (shorter < 1 || longer > kLongestSide) {
    fail(ErrorCode::invalid_argument, "{} is {}x{}; expected 1 to {} pixels along each side", what,
         size.width, size.height, kLongestSide);
  }
}

int64_t side_in_proportion(int64_t side, int64_t of_side, int64_t of_other) {
  return std::max<int64_t>(1, (side * of_other + of_side / 2) / of_side);
}

Fit fit_of(plait_fit_mode mode, Size frame, Size input) {
  const plait_area source = whole_area(frame);
  const plait_area target = whole_area(input);
  Fit fit{source.width, source.height, target.width, target.height, source, target};
  if (mode == PLAIT_CROP) {
    fit.source = largest_area(frame, input, /*is_centred=*/true);
  } else if (mode == PLAIT_LETTERBOX || mode == PLAIT_LETTERBOX_TOP_LEFT) {
    fit.target = largest_area(input, frame, mode == PLAIT_LETTERBOX);
  } else if (mode != PLAIT_STRETCH) {
    fail(ErrorCode::invalid_argument, "{} is no plait_fit_mode", static_cast<int>(mode));
  }
  return fit;
}

plait_point to_frame(const Fit& fit, plait_point point, plait_units units) {
  if (units == PLAIT_FRACTIONS) point = {point.x * fit.input_width, point.y * fit.input_height};
  return {fit.source.left + (point.x - fit.target.left) / fit.target.width * fit.source.width,
          fit.source.top + (point.y - fit.target.top) / fit.target.height * fit.source.height};
}

plait_box to_frame(const Fit& fit, plait_box box, plait_units units) {
  const auto cut = [](double value, double most) { return value > 0 ? std::min(value, most) : 0; };
  const auto [left, top] = to_frame(fit, plait_point{box.left, box.top}, units);
  const auto [right, bottom] = to_frame(fit, plait_point{box.right, box.bottom}, units);
  return {cut(left, fit.frame_width), cut(top, fit.frame_height), cut(right, fit.frame_width),
          cut(bottom, fit.frame_height)};
}

}  // namespace plait::frames
