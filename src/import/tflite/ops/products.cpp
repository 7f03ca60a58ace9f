#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

using flat::Scalar;

// The two convolutions have the same options, in different slots.
struct ConvOptions {
  OptionsTag tag;
  Scalar<FusedActivation> activation;
  Scalar<int32_t> dilation_width;
  Scalar<int32_t> dilation_height;
  Scalar<Padding> padding{0};
  Scalar<int32_t> stride_width{1};
  Scalar<int32_t> stride_height{2};
};

// A bias is in units of input scale times weight scale, whatever it says of itself.
void ignore_bias_quantization(Context& op) {
  if (op.has_input(2) && op.input(2).dtype == DType::i32) op.input(2).quantization = {};
}

void convolution(Context& op, const ConvOptions& fields, Conv::Filter filter) {
  const flat::Table options = op.options(fields.tag);
  const Window window = window_of(options[fields.padding],
                                  {options[fields.stride_height], options[fields.dilation_height]},
                                  {options[fields.stride_width], options[fields.dilation_width]});
  ignore_bias_quantization(op);
  op.emit(Conv{window, filter}, options[fields.activation]);
}

void conv_2d(Context& op) {
  constexpr ConvOptions kFields{
      .tag = OptionsTag{1}, .activation = {3}, .dilation_width = {4, 1}, .dilation_height = {5, 1}};
  convolution(op, kFields, Conv::Filter::ohwi);
}

// The option depth_multiplier is often wrong in files, and follows from the shapes anyway.
void depthwise_conv_2d(Context& op) {
  constexpr ConvOptions kFields{
      .tag = OptionsTag{2}, .activation = {4}, .dilation_width = {5, 1}, .dilation_height = {6, 1}};
  const Tensor& filter = op.input(1);
  expect(!filter.is_constant() || (filter.rank() == 4 && filter.shape[0] == 1),
         "the filter is {}; expected [1, height, width, channels]", filter);
  convolution(op, kFields, Conv::Filter::ihwo);
}

void fully_connected(Context& op) {
  constexpr Scalar<FusedActivation> kActivation{0};
  constexpr Scalar<uint8_t> kWeightsFormat{1};
  constexpr Scalar<bool> kKeepDims{2};
  constexpr flat::Blob kQuantizationSpec{5};
  const flat::Table options = op.options(OptionsTag{8});
  expect_supported(options[kWeightsFormat] == 0, "shuffled weights are not supported");
  expect_supported(!options[kQuantizationSpec], "the option quant_spec is not supported");
  ignore_bias_quantization(op);
  op.emit(FullyConnected{options[kKeepDims]}, options[kActivation]);
}

constexpr Translator kProductTranslators[] = {
    {"CONV_2D", conv_2d},
    {"DEPTHWISE_CONV_2D", depthwise_conv_2d},
    {"FULLY_CONNECTED", fully_connected},
};

}  // namespace

Translators product_translators() { return kProductTranslators; }

}  // namespace plait::tflite
