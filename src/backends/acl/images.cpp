// The recipes for operations that resample an image.

#include "backends/acl/recipes.h"

namespace plait::acl {
namespace {

arm::PoolingType pooling_type(Pool::Kind kind) {
  if (kind == Pool::Kind::max) return arm::PoolingType::MAX;
  return kind == Pool::Kind::average ? arm::PoolingType::AVG : arm::PoolingType::L2;
}

template <class Op>
void write_scale(const Op& op, arm::InterpolationPolicy interpolation, Recipe& recipe) {
  const auto sampling =
      op.half_pixel_centers ? arm::SamplingPolicy::CENTER : arm::SamplingPolicy::TOP_LEFT;
  recipe.call<ACL_FUNCTION(Scale)>(
      "scale", std::array{recipe.input(), recipe.output()},
      arm::ScaleKernelInfo(interpolation, arm::BorderMode::REPLICATE, arm::PixelValue(), sampling,
                           /*use_padding=*/false, op.align_corners));
}

}  // namespace

arm::PadStrideInfo pads_and_strides(const SlidingAxis& height, const SlidingAxis& width) {
  const auto after = [](const SlidingAxis& axis) {
    return static_cast<unsigned>(
        std::max<int64_t>(0, axis.span(axis.output) - axis.pad - axis.input));
  };
  return {static_cast<unsigned>(width.stride), static_cast<unsigned>(height.stride),
          static_cast<unsigned>(width.pad),    after(width),
          static_cast<unsigned>(height.pad),   after(height),
          arm::DimensionRoundingType::FLOOR};
}

Refusal refuse(const Pool& op, const Node& node) {
  if (op.counts_padding) return "does not count padding in an average";
  if (op.window.rounds_up) return "does not round the output's size up";
  if (op.kind == Pool::Kind::average && !same_encoding(node.input(), node.output())) {
    return "would round an average twice, since its scale changes";
  }
  return unless_float32_or_int8(node);
}

Refusal refuse(const ResizeNearest& op, const Node& node) {
  if (op.align_corners && op.half_pixel_centers)
    return "cannot both align corners and centre pixels";
  return unless_float32_or_int8(node);
}

void write(const Pool& op, Recipe& recipe) {
  const PoolGeometry pool = op.geometry(recipe.node);
  const View x = recipe.input();
  // `validate` accepts this, but the kernel then skips most of each row.
  expect_supported(kOnOpencl || recipe.settings.layout == Layout::nhwc ||
                       !recipe.node.input().is_quantized() || pool.width.stride < 3,
                   "int8 in NCHW needs a stride below 3");
  recipe.call<ACL_FUNCTION(PoolingLayer)>(
      "pool", std::array{x, recipe.output()},
      arm::PoolingLayerInfo(pooling_type(op.kind), arm::Size2D(op.width, op.height),
                            x.info.data_layout(), pads_and_strides(pool.height, pool.width),
                            /*exclude_padding=*/true));
  clamp_output(op.activation, recipe);
  recipe.info.writes_with_pitch = !kOnOpencl && recipe.settings.layout == Layout::nhwc;
}

void write(const Resize& op, Recipe& recipe) {
  write_scale(op, arm::InterpolationPolicy::BILINEAR, recipe);
}

void write(const ResizeNearest& op, Recipe& recipe) {
  write_scale(op, arm::InterpolationPolicy::NEAREST_NEIGHBOR, recipe);
}

}  // namespace plait::acl
