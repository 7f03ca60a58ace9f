#include "frames/conversion.h"

#include "base/error.h"
#include "frames/elements.h"

namespace plait::frames {
namespace {

// A side that is left to the frame keeps its proportions, unless the frame is to be stretched.
Size input_size(Size frame, const Tensor& input, const Shape& shape, size_t height_axis,
                const plait_frame_options& options) {
  const auto side = [&](size_t axis, int64_t chosen) {
    return chosen != 0 || is_open(input, shape, axis) ? chosen : shape[axis];
  };
  const int64_t width = side(height_axis + 1, options.width);
  const int64_t height = side(height_axis, options.height);
  Size size{width != 0 ? width : frame.width, height != 0 ? height : frame.height};
  check_size("the input", size);
  if (options.fit == PLAIT_STRETCH) return size;
  if (width == 0) size.width = side_in_proportion(size.height, frame.height, frame.width);
  if (height == 0) size.height = side_in_proportion(size.width, frame.width, frame.height);
  check_size("the input", size);
  return size;
}

Channels channels_of(const ImageAxes& axes) {
  if (axes.channel_count == 1) return Channels::grey;
  return axes.channels < axes.height ? Channels::planar : Channels::interleaved;
}

}  // namespace

std::optional<ImageAxes> image_axes(const Tensor& input, const Shape& shape) {
  const bool is_one_image = shape.size() == 3 || (shape.size() == 4 && shape[0] == 1);
  if (!is_one_image || product(shape) == 0 || input.dtype == DType::boolean ||
      input.quantization.per_channel()) {
    return std::nullopt;
  }
  const auto is_unknown = [&](size_t axis) {
    return input.fixed_axes && is_open(input, shape, axis);
  };
  const auto holds_channels = [&](size_t axis) {
    return !is_unknown(axis) && (shape[axis] == 1 || shape[axis] == 3);
  };
  const size_t first = shape.size() - 3;
  if (holds_channels(first + 2)) return {{first, first + 2, static_cast<int>(shape.back())}};
  if (holds_channels(first)) return {{first + 1, first, static_cast<int>(shape[first])}};
  if (is_unknown(first)) return {{first + 1, first, 3}};
  return std::nullopt;
}

Conversion plan_conversion(Size frame, const Tensor& input, const Shape& shape,
                           const plait_frame_options& options) {
  const std::optional<ImageAxes> axes = image_axes(input, shape);
  if (!axes) {
    fail(ErrorCode::invalid_argument,
         "a frame suits only [1, height, width, 1 or 3] and [1, 1 or 3, height, width], not {}",
         input);
  }
  const Size size = input_size(frame, input, shape, axes->height, options);
  Conversion conversion{.shape = shape,
                        .dtype = input.dtype,
                        .channels = channels_of(*axes),
                        .fit = fit_of(options.fit, frame, size),
                        .encoding = encoding_of(input, axes->channel_count == 1, options),
                        .padding = std::to_array(options.padding),
                        .antialias = options.antialias};
  conversion.shape[axes->channels] = axes->channel_count;
  conversion.shape[axes->height] = size.height;
  conversion.shape[axes->height + 1] = size.width;
  check_shape(conversion.shape);
  return conversion;
}

}  // namespace plait::frames
