#include "import/onnx/quantization/products.h"

namespace plait::onnx {
namespace {

// The other half of the range is left to the sum of the products.
constexpr double kLargestBias = 1 << 30;
// What rounding a bias may change, in steps of the result.
constexpr double kBiasTolerance = 1.0 / 64;
// Two scales that differ by no more than this share are one number, rounded in two ways.
constexpr double kScaleTolerance = 0x1p-22;

// Only shape inference would find that the scales run along another axis than the columns.
bool has_scales_by_output(const Operation& product, const Tensor& weights) {
  const auto* matrices = product.as<BatchMatMul>();
  return matrices == nullptr || !weights.quantization.per_channel() ||
         weights.quantization.axis == std::ssize(weights.shape) - (matrices->transpose_b ? 2 : 1);
}

class ProductFolder {
 public:
  ProductFolder(Twins& twins, const Operation& product, TensorId weights)
      : twins_(twins), node_(twins.graph().node(product)), product_(product), weights_(weights) {}

  // From quantized values to quantized values.
  bool as_quantized(const Tensor& wanted) {
    const TensorId x = twins_.simple(node_.input_id());
    if (x == kAbsent) return false;
    Operation folded = product_;
    folded.inputs[1] = weights_;
    if (node_.has_input(2)) {
      folded.inputs[2] = integer_bias(twins_[x].scale(), wanted.scale());
      if (folded.inputs[2] == kAbsent) return false;
    }
    folded.inputs[0] = twins_.with_type(x, wanted.dtype, product_);
    const TensorId result = folded.outputs[0] = twins_.reencoded(node_.output_id(), wanted);
    if (!twins_.try_to_add(std::move(folded))) return false;
    twins_.defer(product_, result);
    return true;
  }

  // From quantized values to floats. A depthwise convolution is faster on floats.
  bool as_dynamic() {
    const auto* conv = product_.as<Conv>();
    const Shape& filter = twins_[weights_].shape;
    if (!product_.is_product() || (conv != nullptr && filter.size() > 1 && filter[1] == 1)) {
      return false;
    }
    const Twin* twin = twins_.find(node_.input_id());
    const TensorId simple = twins_.simple(node_.input_id());
    if (twin == nullptr || (!twin->is_dynamic() && simple == kAbsent)) return false;
    const Twin x = twin->is_dynamic() ? *twin : with_encoding_as_operands(simple);
    Operation folded = product_;
    folded.inputs = {x.values, weights_, node_.input_id(2), x.scale, x.zero_point};
    return twins_.try_to_add(std::move(folded));
  }

  // From floats to floats, without a float copy of the weights.
  bool as_hybrid() {
    Operation folded = product_;
    folded.inputs[1] = twins_.with_type(weights_, DType::i8, product_);
    return folded.inputs[1] != kAbsent && twins_.try_to_add(std::move(folded));
  }

 private:
  Twin with_encoding_as_operands(TensorId quantized) {
    const TensorId x = twins_.with_type(quantized, DType::i8, product_);
    const Tensor plain{.dtype = DType::i8};
    const TensorId values = twins_.reencoded(x, plain);
    twins_.add({Reshape{Reshape::Kind::same}, {x}, {values}, product_.origins});
    GraphBuilder builder(twins_.graph());
    return {values, builder.real(twins_[x].scale()),
            builder.stored_scalar(twins_[x].zero_point(), plain)};
  }

  // The bias in units of the input's scale times the weights', or kAbsent if that cannot be had.
  TensorId integer_bias(double input_scale, double result_scale) {
    const Twin* twin = twins_.find(node_.input_id(2));
    const TensorId id = twin != nullptr && !twin->is_dynamic() ? twin->values : node_.input_id(2);
    const Tensor& bias = twins_[id];
    const Quantization& weights = twins_[weights_].quantization;
    const auto channels =
        static_cast<int64_t>(std::max(weights.scales.size(), bias.quantization.scales.size()));
    const auto fits = [&](const Quantization& each) {
      return !each.per_channel() || std::ssize(each.scales) == channels;
    };
    if (!fits(weights) || !fits(bias.quantization)) return kAbsent;
    std::vector<double> units(channels);
    for (int64_t i = 0; i < channels; ++i) units[i] = input_scale * weights.scale(i);
    if (is_in_units(bias, units)) return id;
    if (!bias.is_constant() || (channels > 1 && bias.elements() != channels)) return kAbsent;
    return requantized(bias, units, kBiasTolerance * result_scale);
  }

  static bool is_in_units(const Tensor& bias, std::span<const double> units) {
    if (bias.dtype != DType::i32) return false;
    for (int64_t i = 0; i < std::ssize(units); ++i) {
      const bool has_unit =
          std::abs(bias.quantization.scale(i) - units[i]) <= kScaleTolerance * units[i];
      if (!has_unit || bias.quantization.zero_point(i) != 0) return false;
    }
    // Quantizers clip a bias that outgrows 32 bits, and adding products to that would wrap.
    for (int64_t i = 0; bias.is_constant() && i < bias.elements(); ++i) {
      if (std::abs(element_as<double>(bias.dtype, bias.constant.data(), i)) > kLargestBias)
        return false;
    }
    return true;
  }

  TensorId requantized(const Tensor& bias, std::span<const double> units, double tolerance) {
    std::vector<int32_t> values(bias.elements());
    for (int64_t i = 0; i < bias.elements(); ++i) {
      const double stored = element_as<double>(bias.dtype, bias.constant.data(), i);
      const double real = (stored - bias.quantization.zero_point(i)) *
                          (bias.is_quantized() ? bias.quantization.scale(i) : 1);
      const double unit = units[i % units.size()];
      const double rounded = std::round(real / unit);
      const bool is_close =
          std::abs(rounded) <= kLargestBias && std::abs(rounded * unit - real) <= tolerance;
      if (!is_close) return kAbsent;
      values[i] = static_cast<int32_t>(rounded);
    }
    return GraphBuilder(twins_.graph()).integers(values);
  }

  Twins& twins_;
  Node node_;
  const Operation& product_;
  TensorId weights_;
};

}  // namespace

bool fold_product(Twins& twins, const Operation& product, const Tensor* wanted) {
  const Twin* twin = twins.find(product.inputs[1]);
  if (twin == nullptr || twins[product.inputs[0]].dtype != DType::f32) return false;
  const Tensor& weights = twins[twin->values];
  if (!is_8_bit(weights.dtype) || !weights.is_quantized() ||
      !has_scales_by_output(product, weights)) {
    return false;
  }
  ProductFolder folder(twins, product, twin->values);
  return (wanted != nullptr && folder.as_quantized(*wanted)) || folder.as_dynamic() ||
         folder.as_hybrid();
}

}  // namespace plait::onnx
