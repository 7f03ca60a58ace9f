#include "quantize/weights.h"

#include "graph/packed.h"
#include "graph/quantized.h"
#include "quantize/encoding.h"

namespace plait::quantize {
namespace {

constexpr Rounding kFourBits{-8, 7, 0};

// XNNPACK narrows the file's float16 scales to bfloat16, so only one that is both survives.
float storable_scale(float scale) {
  constexpr float kLeastHalf = 0x1p-24F;
  return Half(BFloat16(std::max(scale, kLeastHalf)));
}

float block_error(std::span<const float> block, float scale) {
  constexpr float kRounder = 0x1.8p23F;  // a sum with it has no fraction
  const float reciprocal = 1 / scale;
  float error = 0;
  for (const float value : block) {
    const float steps = std::clamp(value * reciprocal, kFourBits.low, kFourBits.high);
    const float lost = value - scale * (steps + kRounder - kRounder);
    error += lost * lost;
  }
  return error;
}

// With so few codes, it matters where the other values fall, and clipping the largest often pays.
float best_block_scale(std::span<const float> block) {
  const Range range = range_of_values(block);
  const float unclipped = std::max(range.min / kFourBits.low, range.max / kFourBits.high);
  float best = 0;
  float least_error = INFINITY;
  for (int percent = 106; percent >= 79; percent -= 3) {
    const float scale = storable_scale(unclipped * percent / 100);
    const float error = block_error(block, scale);
    if (best == 0 || error < least_error) std::tie(best, least_error) = std::pair(scale, error);
  }
  return best;
}

// Neighbouring pixels are alike, so what counts in a window is the sum of its rounding errors. The
// closest calls go the other way until that is within half a step.
void round_window(std::span<float> steps, float lowest, float highest, std::span<float> errors) {
  float sum = 0;
  for (size_t tap = 0; tap < steps.size(); ++tap) {
    const float exact = std::exchange(steps[tap], std::nearbyint(steps[tap]));
    sum += errors[tap] = steps[tap] - exact;
  }
  const float sign = sum > 0 ? 1 : -1;
  for (auto flips = std::lround(std::abs(sum)); flips > 0; --flips) {
    const auto closest = std::ranges::max_element(errors, {}, [&](float e) { return e * sign; });
    float& code = steps[closest - errors.begin()];
    code = std::clamp(code - sign, lowest, highest);
    *closest -= sign;
  }
}

// The weights, each moved onto a step of its row's scale.
std::vector<float> rounded_by_windows(const Weights& weights, const Quantization& rows,
                                      DType dtype) {
  const auto highest = static_cast<float>(range_of(dtype).max);
  const int64_t channels = weights.depth() / weights.taps;
  std::vector<float> values = weights.values;
  std::vector<float> steps(weights.taps);
  std::vector<float> errors(weights.taps);
  for (int64_t window = 0; window < weights.rows() * channels; ++window) {
    const int64_t row = window / channels;
    const float scale = rows.scale(row);
    const auto zero_point = static_cast<float>(rows.zero_point(row));
    float* first = &values[row * weights.depth() + window % channels];
    for (int64_t tap = 0; tap < weights.taps; ++tap) steps[tap] = first[tap * channels] / scale;
    round_window(steps, dtype == DType::u8 ? -zero_point : -highest, highest - zero_point, errors);
    for (int64_t tap = 0; tap < weights.taps; ++tap) first[tap * channels] = steps[tap] * scale;
  }
  return values;
}

}  // namespace

ConvGeometry geometry_of(const Graph& graph, const Operation& layer) {
  const Node node = graph.node(layer);
  if (const auto* conv = layer.as<Conv>()) return conv->geometry(node);
  if (const auto* dense = layer.as<FullyConnected>()) return dense->geometry(node);
  const auto [batch, height, width, inputs, outputs] = layer.as<TransposeConv>()->geometry(node);
  const Coordinates strides = strides_of(node.input(1).shape);
  return {batch, height, width, inputs, outputs, 1, {strides[0], strides[1], strides[2], 1}};
}

Weights weights_of(const Graph& graph, const Operation& operation) {
  const Tensor& stored = graph.tensors[weights_id(operation)];
  std::vector<float> values = decoded(stored);
  if (!operation.has_weights()) return {stored.name, stored.shape, std::move(values)};
  const ConvGeometry conv = geometry_of(graph, operation);
  const Shape filter{conv.output_channels, conv.height.size, conv.width.size, conv.group_inputs()};
  const Coordinates strides{conv.filter.output, conv.filter.row, conv.filter.column,
                            conv.filter.input};
  Weights weights{stored.name, stored.rank() == 2 ? Shape{filter[0], filter[3]} : filter};
  if (operation.is_one_of<Conv>()) weights.taps = conv.taps();
  weights.values.reserve(values.size());
  for_each_position({filter[0], filter[1], filter[2]}, [&](int64_t, const Coordinates& tap) {
    const float* first = &values[offset_of(tap, strides)];
    for (int64_t i = 0; i < filter[3]; ++i) weights.values.push_back(first[i * strides[3]]);
  });
  return weights;
}

void set_weights(Graph& graph, Operation& operation, Tensor constant) {
  if (auto* conv = operation.as<Conv>()) conv->filter = Conv::Filter::ohwi;
  if (auto* dense = operation.as<FullyConnected>()) dense->transposed = false;
  if (constant.blocks && operation.is_one_of<Conv>()) {  // a pointwise one
    operation.attributes = FullyConnected{true, operation.applied_activation()};
  }
  operation.inputs[weights_input(operation)] = graph.tensors.add(std::move(constant));
}

Tensor in_integers(const Weights& weights, DType dtype, std::span<const float> least_scales) {
  const auto highest = static_cast<float>(range_of(dtype).max);
  Quantization rows;
  for (int64_t i = 0; i < weights.rows(); ++i) {
    const Range range = range_of_values(weights.row(i));
    const float least = least_scales.empty() ? 1e-20F : least_scales[i];
    const float extent = dtype == DType::u8 ? range.width() : range.magnitude();
    rows.scales.push_back(std::max(extent / highest, least));
    rows.zero_points.push_back(dtype == DType::u8 ? std::lround(-range.min / rows.scales[i]) : 0);
  }
  const Tensor model{weights.name, dtype, weights.shape, rows};
  if (weights.taps == 1) return encoded(weights.values, model);
  return encoded(rounded_by_windows(weights, rows, dtype), model);
}

Tensor in_blocks(const Weights& weights) {
  std::vector<Half> scales;
  std::vector<uint8_t> pairs;
  for (size_t first = 0; first < weights.values.size(); first += kBlockLength) {
    const auto block = std::span(weights.values).subspan(first, kBlockLength);
    const float scale = scales.emplace_back(best_block_scale(block));
    const auto code = [&](int64_t i) { return kFourBits(block[i] / scale) & 0xf; };
    for (int64_t i = 0; i < kBlockLength; i += 2) pairs.push_back(code(i) | code(i + 1) << 4);
  }
  Tensor packed{.name = weights.name,
                .shape = {weights.rows(), weights.depth()},
                .constant = SharedBytes::copy_of(pairs.data(), pairs.size())};
  pack_as(packed, {.extents = {1, kBlockLength},
                   .scale_type = DType::f16,
                   .scales = SharedBytes::copy_of(scales.data(), scales.size() * sizeof(Half))});
  return packed;
}

Tensor in_float16(const Weights& weights) {
  const std::vector<Half> halves(weights.values.begin(), weights.values.end());
  return {.name = weights.name,
          .dtype = DType::f16,
          .shape = weights.shape,
          .constant = SharedBytes::copy_of(halves.data(), halves.size() * sizeof(Half))};
}

}  // namespace plait::quantize
