#include "import/onnx/ops/windows.h"

namespace plait::onnx {

Value channels_last(Value x, size_t spatial) {
  if (spatial == 1) return unsqueezed(transposed(x, {0, 2, 1}), {1});
  return transposed(x, spatial == 2 ? Integers{0, 2, 3, 1} : Integers{0, 2, 3, 4, 1});
}

Value channels_first(Value image, size_t spatial) {
  if (spatial == 1) return transposed(squeezed(image, {1}), {0, 2, 1});
  return transposed(image, spatial == 2 ? Integers{0, 3, 1, 2} : Integers{0, 4, 1, 2, 3});
}

size_t spatial_axes(Context& op, const Values& operands) {
  size_t rank = op.integers("kernel_shape").size() + 2;
  if (rank == 2) {
    const auto has_rank = [](Value operand) { return operand.rank().has_value(); };
    const auto telling = std::ranges::find_if(operands, has_rank);
    rank = (telling != operands.end() ? *telling : operands[0]).known_rank();
  }
  expect_supported(rank >= 3 && rank <= 5, "works on {} dimensions; expected 3 to 5", rank);
  return rank - 2;
}

std::array<int32_t, 3> per_axis(Context& op, std::string_view name, size_t spatial,
                                int32_t otherwise) {
  const Integers listed = op.integers(name);
  expect(listed.empty() || listed.size() == spatial, "has {} {}; expected {}", listed.size(), name,
         spatial);
  std::array<int32_t, 3> numbers{otherwise, otherwise, otherwise};
  std::ranges::transform(listed, numbers.end() - listed.size(), narrow);
  return numbers;
}

VolumeWindow read_window(Context& op, size_t spatial) {
  enum class AutoPad : uint8_t { listed, valid, same_upper, same_lower };
  const auto automatic =
      op.text("auto_pad").empty()
          ? AutoPad::listed
          : op.choice<AutoPad>("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  const auto strides = per_axis(op, "strides", spatial, 1);
  const auto dilations = per_axis(op, "dilations", spatial, 1);
  Integers pads = op.integers("pads");
  if (pads.empty() || automatic != AutoPad::listed) pads.assign(2 * spatial, 0);
  expect(pads.size() == 2 * spatial, "has {} pads; expected {}", pads.size(), 2 * spatial);

  VolumeWindow window{.same = automatic >= AutoPad::same_upper,
                      .pads_early = automatic == AutoPad::same_lower};
  for (size_t i = 0, axis = 3 - spatial; i < spatial; ++i, ++axis) {
    window.axes[axis] = {strides[axis], dilations[axis], narrow(pads[i]),
                         narrow(pads[spatial + i])};
    window.along(axis).validate();
  }
  return window;
}

Window planar(const VolumeWindow& window) {
  Window plane = window.along(2);
  plane.height = window.axes[1];
  return plane;
}

}  // namespace plait::onnx
