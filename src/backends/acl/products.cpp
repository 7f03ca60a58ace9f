// The recipes for operations that multiply by weights.

#include "backends/acl/recipes.h"
#include "backends/acl/weights.h"

namespace plait::acl {
namespace {

Refusal refuse_product(const Node& node) {
  if (is_dynamic_product(node)) return "has no kernel for a scale that arrives as data";
  if (node.input(1).blocks) return "has no kernel for packed weights";
  if (Refusal refusal = unless_float32_or_int8(node)) return refusal;
  if (!node.input(1).is_constant() || (node.has_input(2) && !node.input(2).is_constant())) {
    return "needs constant weights and bias";
  }
  if (node.input().is_quantized() && !fit_the_library(node.input(1))) {
    return "needs symmetric weights if each channel has a scale";
  }
  // Its kernel for such a processor adds two products in 16 bits, which -128 * -128 twice exceeds.
  if (!kOnOpencl && node.input().is_quantized() && !arm::CPUInfo::get().has_dotprod() &&
      count_lowest(node.input(1)) > 1) {
    return "could overflow on weights of -128, since the processor has no dot product";
  }
  return std::nullopt;
}

arm::Size2D dilation_of(const ConvGeometry& conv) {
  return {static_cast<size_t>(conv.width.dilation), static_cast<size_t>(conv.height.dilation)};
}

void write_depthwise(const ConvGeometry& conv, const arm::ActivationLayerInfo& activation,
                     Recipe& recipe) {
  const Layout layout = recipe.settings.layout;
  const View weights =
      weights_view(recipe.node, {1, conv.height.size, conv.width.size, conv.output_channels},
                   {0, conv.filter.row, conv.filter.column, conv.filter.output}, layout);
  recipe.call<ACL_FUNCTION(DepthwiseConvolutionLayer)>(
      "depthwise",
      std::array{recipe.input(), weights, bias_view(recipe.node, conv.output_channels, layout),
                 recipe.output()},
      pads_and_strides(conv.height, conv.width), static_cast<unsigned>(conv.group_outputs()),
      activation, dilation_of(conv));
}

// ConvolutionLayer chooses among several methods, Winograd's included.
template <class Function>
void write_dense(const ConvGeometry& conv, const arm::ActivationLayerInfo& activation,
                 Recipe& recipe) {
  const Layout layout = recipe.settings.layout;
  const View weights = weights_view(
      recipe.node, {conv.output_channels, conv.height.size, conv.width.size, conv.input_channels},
      {conv.filter.output, conv.filter.row, conv.filter.column, conv.filter.input}, layout);
  recipe.call<Function>(
      "convolution",
      std::array{recipe.input(), weights, bias_view(recipe.node, conv.output_channels, layout),
                 recipe.output()},
      pads_and_strides(conv.height, conv.width), arm::WeightsInfo(), dilation_of(conv), activation);
}

// What the output lacks at its end of the span of all windows.
unsigned cropped_after(const SlidingAxis& axis) {
  const int64_t cropped = axis.span(axis.output) - axis.pad - axis.input;
  expect_supported(cropped >= 0, "the output reaches beyond the last window");
  expect_supported(std::max(axis.pad, cropped) < axis.size, "it crops a whole window");
  return cropped;
}

}  // namespace

Refusal refuse(const Conv& /*op*/, const Node& node) { return refuse_product(node); }
Refusal refuse(const FullyConnected& /*op*/, const Node& node) { return refuse_product(node); }

Refusal refuse(const TransposeConv& op, const Node& node) {
  if (op.window.height.dilation > 1 || op.window.width.dilation > 1) return "does not dilate";
  return refuse_product(node);
}

void write(const Conv& op, Recipe& recipe) {
  const ConvGeometry conv = op.geometry(recipe.node);
  const arm::ActivationLayerInfo activation = fused(op.activation, recipe.node.output());
  if (conv.groups > 1) {
    expect_supported(conv.group_inputs() == 1, "the channels form groups");
    write_depthwise(conv, activation, recipe);
  } else if (recipe.settings.winograd) {
    write_dense<ACL_FUNCTION(ConvolutionLayer)>(conv, activation, recipe);
  } else {
    write_dense<ACL_FUNCTION(GEMMConvolutionLayer)>(conv, activation, recipe);
  }
  if (!activation.enabled()) clamp_output(op.activation, recipe);
  recipe.info.multiply_adds = conv.multiply_adds();
  recipe.info.writes_with_pitch = !kOnOpencl && recipe.settings.layout == Layout::nhwc;
}

void write(const FullyConnected& op, Recipe& recipe) {
  const Node& node = recipe.node;
  const ConvGeometry rows = op.geometry(node);
  const int64_t outputs = rows.output_channels;
  const View x = recipe.plain_input();
  const View bias = bias_view(node, outputs, Layout::nhwc);
  const arm::ActivationLayerInfo activation = fused(op.activation, node.output());
  recipe.write_plain_output([&](const View& y) {
    const FilterStrides& filter = rows.filter;
    if (node.input().is_quantized() && node.input(1).quantization.per_channel()) {
      // Only a convolution takes a scale for each channel.
      const Shape shape{outputs, 1, 1, rows.input_channels};
      return recipe.call<ACL_FUNCTION(GEMMConvolutionLayer)>(
          "convolution",
          std::array{x.reshaped({rows.batch, rows.input_channels}),
                     weights_view(node, shape, {filter.output, 0, 0, filter.input}, Layout::nhwc),
                     bias, y.reshaped({rows.batch, outputs})},
          arm::PadStrideInfo(), arm::WeightsInfo(), arm::Size2D(1, 1), activation);
    }
    const Shape shape{outputs, rows.input_channels};
    arm::FullyConnectedLayerInfo details;
    details.activation_info = activation;
    details.weights_trained_layout = arm::DataLayout::NHWC;
    recipe.call<ACL_FUNCTION(FullyConnectedLayer)>(
        "fully connected",
        std::array{x.reshaped({rows.batch, rows.input_channels}),
                   weights_view(node, shape, {filter.output, filter.input}, Layout::nhwc), bias,
                   y.reshaped({rows.batch, outputs})},
        details);
  });
  if (!activation.enabled()) clamp_output(op.activation, recipe);
  recipe.info.multiply_adds = rows.multiply_adds();
}

void write(const TransposeConv& op, Recipe& recipe) {
  const Node& node = recipe.node;
  const Layout layout = recipe.settings.layout;
  const TransposeConv::Geometry conv = op.geometry(node);
  const Shape& shape = node.input(1).shape;
  const arm::PadStrideInfo window(conv.width.stride, conv.height.stride, conv.width.pad,
                                  cropped_after(conv.width), conv.height.pad,
                                  cropped_after(conv.height), arm::DimensionRoundingType::FLOOR);
  recipe.call<ACL_FUNCTION(DeconvolutionLayer)>(
      "deconvolution",
      std::array{recipe.input(), weights_view(node, shape, strides_of(shape), layout),
                 bias_view(node, conv.output_channels, layout), recipe.output()},
      window);
  clamp_output(op.activation, recipe);
  recipe.info.multiply_adds = conv.multiply_adds();
}

}  // namespace plait::acl
