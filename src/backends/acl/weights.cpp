#include "backends/acl/weights.h"

#include <cstring>

namespace plait::acl {
namespace {

// What int8 stores less than this type, for the same real value.
int32_t shift_to_int8(const Tensor& tensor) { return tensor.dtype == DType::u8 ? 128 : 0; }

// Reads a constant at `strides`. `convert` gets each element, and the channel of its scale.
template <class Result, class Convert>
SharedBytes gathered(const Tensor& from, const Shape& shape, const Coordinates& strides,
                     const Convert& convert) {
  const AxisSplit channels = from.quantization.per_channel()
                                 ? split_at(from.shape, from.quantization.axis)
                                 : AxisSplit{1, 1, 1};
  AlignedBytes bytes(product(shape) * sizeof(Result));
  auto* results = reinterpret_cast<Result*>(bytes.data());
  for_each_position(shape, [&](int64_t index, const Coordinates& position) {
    const int64_t offset = offset_of(position, strides);
    const int64_t channel = channels.length > 1 ? offset / channels.inner % channels.length : 0;
    const auto element = element_as<float>(from.dtype, from.constant.data(), offset);
    results[index] = static_cast<Result>(convert(element, channel));
  });
  return bytes;
}

SharedBytes as_float32(const Tensor& from, const Shape& shape, const Coordinates& strides) {
  const Quantization& scales = from.quantization;
  return gathered<float>(from, shape, strides, [&](float value, int64_t channel) {
    if (!from.is_quantized()) return value;
    return (value - static_cast<float>(scales.zero_point(channel))) * scales.scale(channel);
  });
}

SharedBytes as_int8(const Tensor& from, const Shape& shape, const Coordinates& strides) {
  return gathered<int8_t>(from, shape, strides, [&](float value, int64_t /*channel*/) {
    return static_cast<int32_t>(value) - shift_to_int8(from);
  });
}

// On OpenCL a multiplier below 2^-32 becomes a shift of 32 or more, which wraps around. Any 32-bit
// sum comes to at most half a step at that multiplier too, so it can stand in for the smaller ones.
std::vector<float> usable_scales(const Node& node) {
  const float least = 0x1.02p-32F * node.output().scale() / node.input().scale();
  std::vector<float> scales = node.input(1).quantization.scales;
  for (float& scale : scales) scale = std::max(scale, least);
  return scales;
}

}  // namespace

bool fit_the_library(const Tensor& weights) {
  const auto is_central = [&](int32_t zero) { return zero == shift_to_int8(weights); };
  return !weights.quantization.per_channel() ||
         std::ranges::all_of(weights.quantization.zero_points, is_central);
}

int64_t count_lowest(const Tensor& weights) {
  const auto lowest = static_cast<std::byte>(range_of(weights.dtype).min);
  return std::ranges::count(weights.constant.span(), lowest);
}

View weights_view(const Node& node, const Shape& shape, const Coordinates& strides, Layout layout) {
  const Tensor& from = node.input(1);
  Tensor to{.dtype = node.input().dtype, .shape = shape};
  if (to.dtype == DType::i8) {
    to.quantization = {usable_scales(node), {from.zero_point() - shift_to_int8(from)}};
  }
  return constant_view(to, layout, [from, to, strides] {
    if (from.dtype == to.dtype && strides == strides_of(to.shape)) return from.constant;
    return (to.dtype == DType::i8 ? as_int8 : as_float32)(from, to.shape, strides);
  });
}

View bias_view(const Node& node, int64_t channels, Layout layout) {
  const Tensor to{.dtype = node.input().is_quantized() ? DType::i32 : DType::f32,
                  .shape = {channels}};
  const Tensor from = node.has_input(2) ? node.input(2) : Tensor{};
  return constant_view(to, layout, [from, to]() -> SharedBytes {
    if (from.is_constant()) {
      return from.dtype == to.dtype ? from.constant : as_float32(from, to.shape, {1});
    }
    AlignedBytes zeros(to.bytes());
    std::memset(zeros.data(), 0, zeros.size());
    return zeros;
  });
}

}  // namespace plait::acl
