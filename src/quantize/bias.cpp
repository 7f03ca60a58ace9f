#include "quantize/bias.h"

#include "quantize/encoding.h"

namespace plait::quantize {
namespace {

// For each tap, the share of the outputs to which it adds an input, and not padding.
std::vector<double> tap_shares(const SlidingAxis& axis, bool is_transposed) {
  std::vector<double> shares(axis.size);
  const double share = 1.0 / static_cast<double>(is_transposed ? axis.input : axis.output);
  for (int64_t position = 0; position < axis.output; ++position) {
    for (int64_t tap = axis.first_tap(position); tap < axis.end_tap(position); ++tap) {
      shares[tap] += share;
    }
  }
  return shares;
}

}  // namespace

std::vector<float> bias_of(const Graph& graph, const Operation& layer) {
  const Node node = graph.node(layer);
  return node.has_input(2) ? decoded(node.input(2))
                           : std::vector<float>(geometry_of(graph, layer).output_channels);
}

void set_bias(Graph& graph, Operation& layer, Tensor constant) {
  if (layer.inputs.size() < 3) layer.inputs.resize(3);
  layer.inputs[2] = graph.tensors.add(std::move(constant));
}

void correct_bias(const Graph& graph, const Operation& layer, std::span<const double> input_means,
                  const Weights& exact, const Tensor& rounded, std::span<float> bias) {
  if (input_means.empty()) return;
  const ConvGeometry conv = geometry_of(graph, layer);
  const std::vector<double> rows = tap_shares(conv.height, layer.is_one_of<TransposeConv>());
  const std::vector<double> columns = tap_shares(conv.width, layer.is_one_of<TransposeConv>());
  const std::vector<float> values = decoded(rounded);
  size_t at = 0;
  for (int64_t channel = 0; channel < conv.output_channels; ++channel) {
    const int64_t group = channel / conv.group_outputs();
    const auto means = input_means.subspan(group * conv.group_inputs(), conv.group_inputs());
    double shift = 0;
    for (int64_t tap = 0; tap < conv.taps(); ++tap) {
      const double share = rows[tap / conv.width.size] * columns[tap % conv.width.size];
      for (const double mean : means) {
        shift += share * mean * (values[at] - exact.values[at]);
        ++at;
      }
    }
    if (std::isfinite(shift)) bias[channel] -= static_cast<float>(shift);
  }
}

std::vector<float> least_weight_scales(std::span<const float> bias, const Tensor& input,
                                       const Tensor& output) {
  // Both leave most of the accumulator to the products. LiteRT's has 48 bits beside int16.
  const float largest_bias = input.dtype == DType::i16 ? 0x1p44F : 0x1p29F;
  constexpr float kLeastMultiplier = 0x1p-28F;
  std::vector<float> scales;
  for (const float each : bias) {
    const float unit = std::max(std::abs(each) / largest_bias, output.scale() * kLeastMultiplier);
    scales.push_back(unit / input.scale());
  }
  return scales;
}

Tensor float_bias(const std::vector<float>& bias, const std::string& name_of_weights) {
  return {.name = name_of_weights + "/bias",
          .shape = {std::ssize(bias)},
          .constant = SharedBytes::copy_of(bias.data(), bias.size() * sizeof(float))};
}

Tensor integer_bias(std::span<const float> bias, const Tensor& input, const Tensor& weights) {
  const DType dtype = input.dtype == DType::i16 ? DType::i64 : DType::i32;
  Tensor tensor{weights.name + "/bias", dtype, {std::ssize(bias)}};
  AlignedBytes bytes(tensor.bytes());
  for (size_t i = 0; i < bias.size(); ++i) {
    const double unit = double{input.scale()} * weights.quantization.scale(i);
    tensor.quantization.scales.push_back(static_cast<float>(unit));
    tensor.quantization.zero_points.push_back(0);
    const double steps = std::round(bias[i] / unit);
    const int64_t code =
        dtype == DType::i64 ? saturated<int64_t>(steps) : saturated<int32_t>(steps);
    copy_bytes(bytes.data() + i * size_of(dtype), &code, size_of(dtype));
  }
  tensor.constant = std::move(bytes);
  return tensor;
}

}  // namespace plait::quantize
