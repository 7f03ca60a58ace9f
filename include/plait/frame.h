/* Camera frames as a model's input, and a model's coordinates back in the frame.
 *
 *   plait_frame frame = {PLAIT_NV12, 1920, 1080, data, bytes};
 *   plait_frame_options options = {PLAIT_LETTERBOX, PLAIT_NORMALIZE_UNIT};
 *   plait_fit fit;
 *   plait_session_bind_frame(session, 0, &frame, &options, &fit);
 *   plait_session_run(session);
 *   plait_box in_frame = plait_fit_box(&fit, box, PLAIT_PIXELS);
 *
 * In both of the structs that a caller fills, a member that is zero has its default. */
#ifndef PLAIT_FRAME_H
#define PLAIT_FRAME_H

#include <stdbool.h>

#include "plait/plait.h"

/* In C++, a member that is left out is zero too, and draws no warning. */
#if defined(__cplusplus) && __cplusplus >= 201402L
#define PLAIT_ZERO = {}
#else
#define PLAIT_ZERO
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A byte for each sample, in the order of the name. Opacity is ignored. */
typedef enum plait_pixel_format {
  PLAIT_RGB = 0,
  PLAIT_BGR = 1,
  PLAIT_RGBA = 2,
  PLAIT_BGRA = 3,
  PLAIT_GREY = 4,
  PLAIT_NV12 = 5, /* a plane of Y, and one with a U and a V for each 2x2 pixels */
  PLAIT_NV21 = 6, /* the same with V first */
  PLAIT_YUYV = 7  /* four bytes for each two pixels */
} plait_pixel_format;

typedef enum plait_yuv_matrix {
  PLAIT_BT601 = 0,
  PLAIT_BT709 = 1,
  PLAIT_BT2020 = 2
} plait_yuv_matrix;

typedef struct plait_frame {
  plait_pixel_format format PLAIT_ZERO;
  int32_t width PLAIT_ZERO;
  int32_t height PLAIT_ZERO;
  const void* data PLAIT_ZERO;
  size_t bytes PLAIT_ZERO;  /* that may be read there. The last row needs no padding. */
  size_t stride PLAIT_ZERO; /* in bytes, from row to row. By default there is no gap. */

  /* For NV12 and NV21. By default the plane lies in `data`, `height` strides from its start. */
  const void* chroma PLAIT_ZERO;
  size_t chroma_bytes PLAIT_ZERO;
  size_t chroma_stride PLAIT_ZERO; /* by default `stride`, or a row of pairs if that is more */

  plait_yuv_matrix matrix PLAIT_ZERO;
  bool full_range PLAIT_ZERO; /* Y spans 0 to 255, and not 16 to 235 */
} plait_frame;

/* What happens to a frame of other proportions than the input's. */
typedef enum plait_fit_mode {
  PLAIT_STRETCH = 0,
  PLAIT_CROP = 1,              /* its middle fills the input */
  PLAIT_LETTERBOX = 2,         /* all of it lies in the input's middle, between bars */
  PLAIT_LETTERBOX_TOP_LEFT = 3 /* the same with one bar, at the right or the bottom */
} plait_fit_mode;

/* The real numbers that pixels become. A quantized input then gets these quantized. */
typedef enum plait_normalize {
  /* By `mean` and `deviation`. Without those, an input of plain or 8-bit integers takes the pixels,
   * minus 128 if it is int8, and any other is refused. */
  PLAIT_NORMALIZE_DEFAULT = 0,
  PLAIT_NORMALIZE_NONE = 1,    /* 0 to 255 */
  PLAIT_NORMALIZE_UNIT = 2,    /* 0 to 1 */
  PLAIT_NORMALIZE_SIGNED = 3,  /* -1 to 1 */
  PLAIT_NORMALIZE_IMAGENET = 4 /* by ImageNet's mean and standard deviation */
} plait_normalize;

/* Each array is of red, green and blue, in any format and even with `bgr`. */
typedef struct plait_frame_options {
  plait_fit_mode fit PLAIT_ZERO;
  plait_normalize normalize PLAIT_ZERO;
  /* A pixel becomes (pixel - mean) / deviation. A grey input has one value of each, the first. */
  float mean[3] PLAIT_ZERO;
  float deviation[3] PLAIT_ZERO;
  uint8_t padding[3] PLAIT_ZERO; /* a letterbox's colour, before normalization */
  bool bgr PLAIT_ZERO;           /* the model takes blue first */
  bool antialias PLAIT_ZERO;     /* every pixel counts, and not just the nearest four */
  /* Resize the input. By default a side that the model leaves open follows the frame. */
  int32_t width PLAIT_ZERO;
  int32_t height PLAIT_ZERO;
} plait_frame_options;

/* From the top left corner of the first pixel, whose centre is thus at 0.5, 0.5. */
typedef struct plait_point {
  double x;
  double y;
} plait_point;

typedef struct plait_box {
  double left;
  double top;
  double right;
  double bottom;
} plait_box;

typedef struct plait_area {
  int32_t left;
  int32_t top;
  int32_t width;
  int32_t height;
} plait_area;

/* Where a frame went: its `source` was scaled to the input's `target`. */
typedef struct plait_fit {
  int32_t frame_width;
  int32_t frame_height;
  int32_t input_width;
  int32_t input_height;
  plait_area source;
  plait_area target;
} plait_fit;

/* Of a model's coordinates. */
typedef enum plait_units {
  PLAIT_PIXELS = 0,   /* the input's */
  PLAIT_FRACTIONS = 1 /* of the input's width and height */
} plait_units;

/* Converts the frame into memory of the session's own, and binds the input to that. The frame is
 * not needed afterwards. The input is one image of 1 or 3 channels, as NHWC, NCHW, HWC or CHW.
 * `options` may be NULL for the defaults, and `fit` if it is not wanted.
 * It allocates nothing if the input has had such a frame, with such options, before. */
PLAIT_API plait_status plait_session_bind_frame(plait_session* session, size_t index,
                                                const plait_frame* frame,
                                                const plait_frame_options* options, plait_fit* fit);

/* Both give the frame's pixels. A point may lie outside the frame; a box is cut to it. */
PLAIT_API plait_point plait_fit_point(const plait_fit* fit, plait_point point, plait_units units);
PLAIT_API plait_box plait_fit_box(const plait_fit* fit, plait_box box, plait_units units);

#ifdef __cplusplus
}
#endif

#undef PLAIT_ZERO

#endif /* PLAIT_FRAME_H */
