// The C++ names for frame.h, which says what each member means. plait.hpp includes this.
//
//   const plait::Frame frame{PLAIT_NV12, 1920, 1080, data, bytes};
//   const plait::Fit fit = session.bind_frame(0, frame, {PLAIT_LETTERBOX, PLAIT_NORMALIZE_UNIT});
//   session.run();
//   const plait::Box in_frame = fit.to_frame(box);
#ifndef PLAIT_FRAME_HPP
#define PLAIT_FRAME_HPP

#include "plait/frame.h"

namespace plait {
inline namespace v0 {

using Frame = plait_frame;
using FrameOptions = plait_frame_options;
using Point = plait_point;
using Box = plait_box;

struct Fit : plait_fit {
  Point to_frame(Point point, plait_units units = PLAIT_PIXELS) const {
    return plait_fit_point(this, point, units);
  }
  Box to_frame(Box box, plait_units units = PLAIT_PIXELS) const {
    return plait_fit_box(this, box, units);
  }
};

}  // namespace v0
}  // namespace plait

#endif  // PLAIT_FRAME_HPP
