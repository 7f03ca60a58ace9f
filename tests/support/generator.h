// Appends random operations to a Net. Random single operations and random graphs both draw on it.
//
// Weights are scaled so that values stay near 1 from layer to layer, and each quantized result gets
// a scale that was measured on its real values: few elements saturate, and so hide a fault.
#pragma once

#include "support/net.h"
#include "support/random.h"

namespace plait::test {

enum class ConvStyle : uint8_t { pointwise, dense, depthwise, grouped };

class Generator {
 public:
  // `dtype` is that of the activations.
  Generator(uint64_t seed, DType dtype) : random(seed), dtype_(dtype) {}

  // Counts on both sides of the widths of vectors and panels.
  int64_t channels(int64_t most = 200);
  Encoding encoding(DType dtype);
  Tensor values(const Shape& shape, const Encoding& encoding);
  TensorId input(const Shape& shape) { return net.input(values(shape, encoding(dtype_))); }
  // A constant or, with the given chance, an input.
  TensorId operand(Tensor value, int percent_fed);

  // These take an image.
  TensorId conv(TensorId x, ConvStyle style);
  // Keeps the shape, so that a residual add can follow.
  TensorId conv_like(TensorId x, ConvStyle style);
  TensorId pool(TensorId x);
  TensorId resize(TensorId x);
  TensorId pad_image(TensorId x);

  // With weights of that shape.
  TensorId product(const Attributes& attributes, TensorId x, const Shape& shape, int channel_axis);
  TensorId fully_connected(TensorId x);
  TensorId unary(TensorId x, Unary::Kind kind);
  TensorId unary(TensorId x);
  TensorId binary(TensorId a, TensorId b, Binary::Kind kind);
  TensorId binary(TensorId a, TensorId b);
  // A shape that broadcasts to `shape`.
  Shape narrowed(const Shape& shape);
  TensorId convert(TensorId x, DType dtype);
  TensorId reshape(TensorId x);
  // The inputs may differ in scale.
  TensorId concat(std::vector<TensorId> inputs, int64_t axis);
  TensorId pad(TensorId x);
  TensorId reduce(TensorId x);
  TensorId arg_reduce(TensorId x);
  TensorId softmax(TensorId x);

  Random random;
  Net net;
  int64_t most_multiply_adds = 300'000;  // in one operation, where it has a choice
  int percent_activated = 50;
  // Quantized values sit at the ends of their range, where a saturating instruction shows.
  bool extremes = false;
  // Quantized weights are near the middle of their range, but for a few at its ends.
  bool small_weights = false;
  // Products quantize their float input.
  bool quantizes_dynamically = false;

 private:
  Activation activation();
  Window window(const Shape& image, int64_t height, int64_t width, bool dilated);
  TensorId list(const Shape& shape, const Values& values);
  float scale_near(double scale);

  TensorId convolve(TensorId x, ConvStyle style, bool keep_shape);
  int64_t output_channels(int64_t multiply_adds_each);
  Tensor weights(const Tensor& x, const Shape& shape, int channel_axis);
  Tensor mostly_small(const Shape& shape, const Encoding& encoding);
  Tensor bias(const Tensor& x, const Tensor& weights, int64_t count);
  TensorId dynamic_product(const Attributes& attributes, TensorId x, const Shape& shape,
                           int channel_axis);

  // Adds an operation with an output encoding that suits its result.
  TensorId calibrated(const Attributes& attributes, const std::vector<TensorId>& inputs);
  // The same, though mostly it keeps the input's encoding, as real models do.
  TensorId mostly_same_encoding(const Attributes& attributes, const std::vector<TensorId>& inputs);
  Encoding covering(const Tensor& reals, DType dtype);

  DType dtype_;
};

}  // namespace plait::test
