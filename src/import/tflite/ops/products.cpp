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

// Early converters gave the type uint8 to the signed, symmetric weights of a float layer.
void sign_hybrid_weights(Context& op) {
  if (op.input(0).dtype != DType::f32 || op.input(1).dtype != DType::u8) return;
  Tensor weights = op.input(1);
  if (!weights.is_constant()) return;
  expect_supported(std::ranges::none_of(weights.quantization.zero_points, std::identity{}),
                   "has float inputs, and uint8 weights with a zero point");
  weights.dtype = DType::i8;
  op.inputs()[1] = op.graph().tensors.add(std::move(weights));
}

void normalize_weights_and_bias(Context& op) {
  sign_hybrid_weights(op);
  // A bias is in units of input scale times weight scale, whatever it says of itself.
  if (op.has_input(2) && is_numeric(op.input(2), kIndex)) op.input(2).quantization = {};
}

// From the file's (shape, filter, x, bias) to (x, filter, bias, shape).
void order_transposed_inputs(Context& op) {
  expect(op.inputs().size() <= 4, "has {} inputs; expected at most 4", op.inputs().size());
  const TensorId bias = op.has_input(3) ? op.input_id(3) : kAbsent;
  op.inputs() = {op.input_id(2), op.input_id(1), bias, op.input_id(0)};
}

void convolution(Context& op, const ConvOptions& fields, Conv::Filter filter) {
  const flat::Table options = op.options(fields.tag);
  const Window window = window_of(options[fields.padding],
                                  {options[fields.stride_height], options[fields.dilation_height]},
                                  {options[fields.stride_width], options[fields.dilation_width]});
  normalize_weights_and_bias(op);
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
  normalize_weights_and_bias(op);
  op.emit(FullyConnected{options[kKeepDims]}, options[kActivation]);
}

void transpose_conv(Context& op) {
  constexpr Scalar<Padding> kPadding{0};
  constexpr Scalar<int32_t> kStrideWidth{1};
  constexpr Scalar<int32_t> kStrideHeight{2};
  constexpr Scalar<FusedActivation> kActivation{3};
  const flat::Table options = op.options(OptionsTag{49});
  const Window window =
      window_of(options[kPadding], {options[kStrideHeight]}, {options[kStrideWidth]});
  order_transposed_inputs(op);
  normalize_weights_and_bias(op);
  op.emit(TransposeConv{window}, options[kActivation]);
}

template <class Op>
void conv_3d(Context& op) {
  constexpr Scalar<Padding> kPadding{0};
  constexpr Scalar<FusedActivation> kActivation{4};
  const flat::Table options = op.options(OptionsTag{106});
  const auto axis = [&](int stride_slot, int dilation_slot) {
    return WindowAxis{options[Scalar<int32_t>{stride_slot}],
                      options[Scalar<int32_t>{dilation_slot, 1}]};
  };
  const Window plane = window_of(options[kPadding], axis(3, 7), axis(2, 6));
  if (std::is_same_v<Op, TransposeConv3D>) order_transposed_inputs(op);
  op.emit(Op{{{axis(1, 5), plane.height, plane.width}, plane.same}}, options[kActivation]);
}

void batch_matmul(Context& op) {
  constexpr Scalar<bool> kTransposeA{0};
  constexpr Scalar<bool> kTransposeB{1};
  const flat::Table options = op.options(OptionsTag{101});
  op.emit(BatchMatMul{options[kTransposeA], options[kTransposeB]});
}

// A sparse constant is dense by the time a translator sees it.
void share_dense_constant(Context& op) {
  const Tensor& input = op.input();
  Tensor& output = op.output();
  expect(input.is_constant() && input.dtype == output.dtype,
         "its input is not a constant of its output's type");
  output.shape = input.shape;
  output.constant = input.constant;
  if (!output.is_quantized()) output.quantization = input.quantization;
}

constexpr Translator kProductTranslators[] = {
    {"BATCH_MATMUL", batch_matmul},       {"CONV_2D", conv_2d},
    {"CONV_3D", conv_3d<Conv3D>},         {"CONV_3D_TRANSPOSE", conv_3d<TransposeConv3D>},
    {"DENSIFY", share_dense_constant},    {"DEPTHWISE_CONV_2D", depthwise_conv_2d},
    {"FULLY_CONNECTED", fully_connected}, {"TRANSPOSE_CONV", transpose_conv},
};

}  // namespace

Translators product_translators() { return kProductTranslators; }

}  // namespace plait::tflite
