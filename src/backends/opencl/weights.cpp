#include "backends/opencl/weights.h"

namespace plait::opencl {
namespace {

constexpr int kBlock = 4;

Packing packing_of(const ConvGeometry& conv) {
  const int64_t groups = conv.is_depthwise() ? 1 : conv.groups;
  return {.taps = narrow(conv.taps()),
          .depth = narrow(conv.group_inputs()),
          .groups = narrow(groups),
          .outputs = narrow(conv.output_channels / groups),
          .tap_stride = narrow(conv.filter.column),
          .input_stride = narrow(conv.filter.input),
          .output_stride = narrow(conv.filter.output)};
}

std::vector<float> zeros_of(const Tensor& weights, int64_t channels) {
  std::vector<float> zeros(channels);
  for (int64_t channel = 0; channel < channels && is_8_bit(weights.dtype); ++channel) {
    zeros[channel] = static_cast<float>(weights.quantization.zero_point(channel));
  }
  return zeros;
}

template <class Packed, class Stored>
DeviceMemory pack(const Device& device, const Packing& p, const Tensor& weights,
                  const std::vector<float>& zeros) {
  const auto* stored = reinterpret_cast<const Stored*>(weights.constant.data());
  const int64_t group_width = round_up<int64_t>(p.outputs, kBlock);
  std::vector<Packed> packed(group_width * p.groups * p.depth * p.taps);
  Packed* to = packed.data();
  for (int64_t row = 0; row < int64_t{p.taps} * p.depth; ++row) {
    const Stored* from = stored + row / p.depth * p.tap_stride + row % p.depth * p.input_stride;
    for (int64_t group = 0, channel = 0; group < p.groups; ++group, to += group_width) {
      for (int64_t output = 0; output < p.outputs; ++output, ++channel) {
        const auto weight = static_cast<float>(from[channel * p.output_stride]);
        to[output] = static_cast<Packed>(weight - zeros[channel]);
      }
    }
  }
  return device.store(packed.data(), packed.size() * sizeof(Packed));
}

auto packer_for(DType weights) {
  if (is_float(weights)) return weights == DType::f32 ? pack<float, float> : pack<float, Half>;
  return weights == DType::i8 ? pack<int16_t, int8_t> : pack<int16_t, uint8_t>;
}

std::string format_of(const Packing& p, const Tensor& weights) {
  const std::array layout = {p.taps,       p.depth,        p.groups,       p.outputs,
                             p.tap_stride, p.input_stride, p.output_stride};
  return format("opencl {} [{}] less [{}]", weights.dtype, join(layout),
                join(weights.quantization.zero_points));
}

}  // namespace

PackedWeights::PackedWeights(const Job& job, const ConvGeometry& conv)
    : packing_(packing_of(conv)),
      vector_bytes_(kBlock * (job.quantized() ? sizeof(int16_t) : sizeof(float))),
      type_(type_of(job.node().input(1))) {
  const Tensor& weights = job.node().input(1);
  const std::vector<float> zeros = zeros_of(weights, conv.output_channels);
  if (weights.is_constant()) {
    weights_.held = job.context.weights.get<DeviceMemory>(
        weights.constant, format_of(packing_, weights),
        [&] { return packer_for(weights.dtype)(job.device, packing_, weights, zeros); });
    return;
  }
  weights_ = job.input(1);
  packer_ = job.kernel({"packing.cl", job.quantized()}, "pack");
  zeros_ = job.table(zeros);
}

int64_t PackedWeights::blocks() const {
  return packing_.groups * divide_up<int64_t>(packing_.outputs, kBlock);
}

// With one vector to spare, for alignment.
size_t PackedWeights::scratch_bytes() const {
  return packer_ ? (vectors() + 1) * vector_bytes_ : 0;
}

Address PackedWeights::prepare(Launches& launches) const {
  if (!packer_) return launches.address_of(weights_);
  Address packed = Address::of(launches.frame().scratch());
  packed.offset = round_up(packed.offset, vector_bytes_);
  launches.add(*packer_, vectors(), narrow(vectors()), packing_, type_, weights_, zeros_, packed);
  return packed;
}

}  // namespace plait::opencl
