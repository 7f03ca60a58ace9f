// What convolutions and pools share: their attributes, and the way to the graph's layout and back.
#pragma once

#include "import/onnx/context.h"

namespace plait::onnx {

// From [batch, channels, spatial axes...] to NHWC, or NDHWC. One spatial axis becomes the width of
// an image that is one row high.
Value channels_last(Value x, size_t spatial);
Value channels_first(Value image, size_t spatial);

// The number of spatial axes, from whichever tells: `kernel_shape`, or the rank of an operand.
size_t spatial_axes(Context& op, const Values& operands);

// An attribute with a number for each spatial axis, as the last of three. `otherwise` fills up.
std::array<int32_t, 3> per_axis(Context& op, std::string_view name, size_t spatial,
                                int32_t otherwise);

// From `strides`, `dilations`, `pads` and `auto_pad`. The spatial axes are the last of its three.
VolumeWindow read_window(Context& op, size_t spatial);
// Its last two axes.
Window planar(const VolumeWindow& window);

}  // namespace plait::onnx
