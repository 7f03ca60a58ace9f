#include "backends/gpu/products/weights.h"

namespace plait::gpu {
namespace {

constexpr int kBlock = 4;

// A depthwise convolution is packed as one group with a depth of 1.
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

// Beside floats, quantized weights become their real values.
std::vector<Decoding> decodings_of(const Tensor& weights, int64_t channels, bool to_real) {
  const Quantization& quantization = weights.quantization;
  std::vector<Decoding> decodings(channels);
  for (int64_t channel = 0; channel < channels; ++channel) {
    decodings[channel] = {static_cast<float>(quantization.zero_point(channel)),
                          to_real ? quantization.scale(channel) : 1};
  }
  return decodings;
}

std::string format_of(const Packing& p, const Tensor& weights, bool to_real) {
  const std::array layout = {p.taps,       p.depth,        p.groups,       p.outputs,
                             p.tap_stride, p.input_stride, p.output_stride};
  return format(" {} [{}] less [{}] times [{}]", weights.dtype, join(layout),
                join(weights.quantization.zero_points),
                to_real ? join(weights.quantization.scales) : "");
}

}  // namespace

PackedWeights::PackedWeights(const Job& job, const ConvGeometry& conv)
    : packing_(packing_of(conv)),
      vector_bytes_(kBlock * (job.quantized() ? sizeof(int16_t) : sizeof(float))),
      type_(type_of(job.node().input(1))),
      packer_(job.kernel({"packing.cl", job.quantized()}, "pack")) {
  const Tensor& weights = job.node().input(1);
  const auto upload_decodings = [&] {
    if (is_8_bit(weights.dtype))
      decodings_ = job.table(decodings_of(weights, conv.output_channels, !job.quantized()));
  };
  if (!weights.is_constant()) {
    stored_ = job.input(1);
    upload_decodings();
    return;
  }
  const auto make = [&] {
    const DeviceMemory stored = job.device.store(weights.constant.data(), weights.bytes());
    DeviceMemory packed = job.device.allocate(bytes());
    upload_decodings();
    job.compile_queue.run(
        [&](LaunchList& launches) { pack(Region::of(stored), Region::of(packed), launches); });
    return packed;
  };
  packed_ = job.context.weights.get<DeviceMemory>(
      weights.constant, job.capabilities.api + format_of(packing_, weights, !job.quantized()), make,
      bytes());
}

int64_t PackedWeights::blocks() const {
  return packing_.groups * divide_up<int64_t>(packing_.outputs, kBlock);
}

size_t PackedWeights::scratch_bytes() const {
  return packed_ ? 0 : round_up(bytes(), kVectorBytes);
}

Region PackedWeights::prepare(LaunchList& launches) const {
  if (packed_) return Region::of(*packed_);
  const Region packed = launches.scratch(0, bytes());
  pack(launches.region_of(stored_), packed, launches);
  return packed;
}

void PackedWeights::pack(const Region& from, const Region& to, LaunchList& launches) const {
  launches.add(packer_, vectors(), narrow(vectors()), packing_, type_, reading(from), decodings_,
               writing(to));
}

}  // namespace plait::gpu
