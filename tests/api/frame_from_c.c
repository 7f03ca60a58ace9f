/* A frame's way there and back, in C. */
#include "plait/frame.h"

plait_box whole_input_from_c(plait_session* session, const void* nv12, int width, int height) {
  const plait_frame frame = {PLAIT_NV12, width, height, nv12, (size_t)width * height * 3 / 2};
  const plait_frame_options options = {PLAIT_CROP, PLAIT_NORMALIZE_UNIT};
  const plait_box whole = {0, 0, 1, 1};
  plait_fit fit;
  if (plait_session_bind_frame(session, 0, &frame, &options, &fit) != PLAIT_OK) return whole;
  return plait_fit_box(&fit, whole, PLAIT_FRACTIONS);
}
