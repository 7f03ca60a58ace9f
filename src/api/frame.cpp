#include "errors.h"
#include "handles.h"

using plait::guarded;
using plait::not_null;

plait_status plait_session_bind_frame(plait_session* session, size_t index,
                                      const plait_frame* frame, const plait_frame_options* options,
                                      plait_fit* fit) {
  return guarded([&] {
    not_null(session, "session");
    const plait_fit found =
        session->frames.bind(session->session, index, *not_null(frame, "frame"),
                             options != nullptr ? *options : plait_frame_options{});
    if (fit != nullptr) *fit = found;
  });
}

plait_point plait_fit_point(const plait_fit* fit, plait_point point, plait_units units) {
  return fit != nullptr ? plait::frames::to_frame(*fit, point, units) : plait_point{};
}

plait_box plait_fit_box(const plait_fit* fit, plait_box box, plait_units units) {
  return fit != nullptr ? plait::frames::to_frame(*fit, box, units) : plait_box{};
}
