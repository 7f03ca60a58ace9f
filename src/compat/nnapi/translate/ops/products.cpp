// Convolutions and the fully connected layer.
#include <cmath>

#include "compat/nnapi/translate/translators.h"
#include "compat/nnapi/translate/windows.h"

namespace plait::nnapi {
namespace {

// The graph takes a bias to be in these units, so one in others would give a wrong result.
void expect_bias_units(const Context& op) {
  const Operand& bias = op.operand(2);
  if (bias.code != ANEURALNETWORKS_TENSOR_INT32) return;
  const float unit = op.operand(0).scale * op.operand(1).scale;  // zero with scales per channel
  expect(bias.zero_point == 0 && std::abs(bias.scale - unit) <= 1e-3F * unit,
         "the bias has the scale {} and the zero point {}; expected {} and 0", bias.scale,
         bias.zero_point, unit);
}

// The options from `fused` on are the activation, the layout and the two dilations.
void convolve(Context& op, Window window, Conv::Filter filter, size_t fused) {
  expect_bias_units(op);
  const bool is_nchw = op.flag(fused + 1);
  window.width.dilation = op.integer(fused + 2, 1);
  window.height.dilation = op.integer(fused + 3, 1);
  op.emit_on_image(Conv{window, filter, op.fused(fused)},
                   {op.image(0, is_nchw), op.input(1), op.input(2)}, is_nchw);
}

// The graph's Conv takes its groups from the shapes. This checks that the call says the same, as
// far as it states them: that the channels of x and of the filter, each times its factor, are
// equal.
void expect_channels(const Context& op, size_t layout, int64_t x_factor, int64_t filter_factor) {
  const std::vector<uint32_t>& x = op.operand(0).dimensions;
  const std::vector<uint32_t>& filter = op.operand(1).dimensions;
  if (x.size() != 4 || filter.size() != 4) return;
  const int64_t channels = x[op.flag(layout) ? 1 : 3];
  expect(channels == 0 || filter[3] == 0 || channels * x_factor == filter[3] * filter_factor,
         "the filter's {} channels do not fit the input's {}", filter[3], channels);
}

void conv_2d(Context& op) {
  const WindowOptions options(op, 3, 1);
  expect_channels(op, options[1], 1, 1);
  convolve(op, options.window(), Conv::Filter::ohwi, options[0]);
}

void depthwise_conv_2d(Context& op) {
  const WindowOptions options(op, 3, 2);
  expect_channels(op, options[2], op.integer(options[0]), 1);
  const std::vector<uint32_t>& filter = op.operand(1).dimensions;
  expect(filter.empty() || filter[0] <= 1, "the filter's first dimension is not 1");
  convolve(op, options.window(), Conv::Filter::ihwo, options[1]);
}

void grouped_conv_2d(Context& op) {
  const WindowOptions options(op, 3, 2);
  expect_channels(op, options[2], 1, op.integer(options[0]));
  convolve(op, options.window(), Conv::Filter::ohwi, options[1]);
}

// In the implicit form the output's shape comes before the padding, in the call's layout.
void transpose_conv_2d(Context& op) {
  expect_bias_units(op);
  const bool has_shape = op.operand(3).code == ANEURALNETWORKS_TENSOR_INT32;
  const WindowOptions options(op, has_shape ? 4 : 3, 1);
  const bool is_nchw = op.flag(options[1]);
  TensorId shape = has_shape ? op.input(3) : kAbsent;
  if (has_shape && is_nchw) shape = gathered(op.value(3), op.value(3).list({0, 2, 3, 1})).id();
  op.emit_on_image(TransposeConv{options.window(), op.fused(options[0])},
                   {op.image(0, is_nchw), op.input(1), op.input(2), shape}, is_nchw);
}

void fully_connected(Context& op) {
  expect_bias_units(op);
  op.emit(FullyConnected{.activation = op.fused(3)}, op.inputs(0, 3));
}

constexpr Translator kProductTranslators[] = {
    {"CONV_2D", {"TWA iiii ii i [b [ii > T | TWA i ii i [b [ii > T", kReals}, conv_2d},
    {"DEPTHWISE_CONV_2D",
     {"TWA iiii ii i i [b [ii > T | TWA i ii i i [b [ii > T", kReals},
     depthwise_conv_2d},
    {"FULLY_CONNECTED", {"TTA i > T", kReals}, fully_connected},
    {"GROUPED_CONV_2D", {"TWA iiii ii i i b > T | TWA i ii i i b > T", kReals}, grouped_conv_2d},
    {"TRANSPOSE_CONV_2D", {"TWA iiii ii i b > T | TWA I i ii i b > T", kReals}, transpose_conv_2d},
};

}  // namespace

Translators product_translators() { return kProductTranslators; }

}  // namespace plait::nnapi
