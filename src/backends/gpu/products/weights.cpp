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

DType packed_type(const Job& job, const ConvGeometry& conv) {
  if (job.quantized()) return DType::i16;
  return conv.is_depthwise() ? DType::f32 : storage_for(job.precision);
}

Kernel packer_for(const Job& job, DType dtype, const char* name) {
  return job.kernel({.file = "packing.cl",
                     .quantized = job.quantized(),
                     .definitions = type_definition("Y_TYPE", dtype)},
                    name);
}

// Has the device make so many bytes out of the constant weights, once for the whole Program.
std::shared_ptr<const DeviceMemory> packed_once(
    const Job& job, const std::string& form, size_t bytes,
    FunctionRef<void(const Region& from, const Region& to, LaunchList&)> pack) {
  const Tensor& weights = job.node().input(1);
  const auto make = [&] {
    const DeviceMemory stored = job.device.store(weights.constant.data(), weights.bytes());
    DeviceMemory packed = job.device.allocate(bytes);
    job.compile_queue.run(
        [&](LaunchList& launches) { pack(Region::of(stored), Region::of(packed), launches); });
    return packed;
  };
  return job.context.weights.get<DeviceMemory>(weights.constant, job.capabilities.api + form, make,
                                               bytes);
}

}  // namespace

PackedWeights::PackedWeights(const Job& job, const ConvGeometry& conv)
    : packing_(packing_of(conv)),
      dtype_(packed_type(job, conv)),
      type_(type_of(job.node().input(1))),
      packer_(packer_for(job, dtype_, "pack_blocks")),
      overflow_(too_large("its weights", dtype_)) {
  const Tensor& weights = job.node().input(1);
  const auto upload_decodings = [&] {
    if (is_8_bit(weights.dtype))
      decodings_ = job.table(decodings_of(weights, conv.output_channels, !job.quantized()));
  };
  if (!weights.is_constant()) {
    stored_ = job.input(1);
    overflow_ = job.overflow("its weights", dtype_);
    upload_decodings();
    return;
  }
  const std::string form =
      format(" blocks of {}{}", dtype_, format_of(packing_, weights, !job.quantized()));
  packed_ = packed_once(job, form, bytes(),
                        [&](const Region& from, const Region& to, LaunchList& launches) {
                          upload_decodings();
                          pack(from, to, launches);
                        });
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
               writing(to), overflow_);
}

bool is_stored_in_rows(const ConvGeometry& conv) {
  const int64_t depth = conv.group_inputs();
  return (depth == 1 || conv.filter.input == 1) &&
         (conv.taps() == 1 || conv.filter.column == depth) &&
         (conv.output_channels == 1 || conv.filter.output == conv.taps() * depth);
}

Input weight_rows(const Job& job, const ConvGeometry& conv, DType dtype, int64_t depth) {
  const Tensor& weights = job.node().input(1);
  if (weights.dtype == dtype && depth == conv.input_channels && is_stored_in_rows(conv))
    return job.input(1);
  const Packing packing = packing_of(conv);
  const int64_t count = conv.output_channels * conv.taps() * depth;
  Input decodings;
  const auto pack = [&](const Region& from, const Region& to, LaunchList& launches) {
    if (job.quantized() && weights.dtype == DType::u8)
      decodings = job.table(std::vector<Decoding>(conv.output_channels, {128, 1}));
    if (!job.quantized() && is_8_bit(weights.dtype))
      decodings = job.table(decodings_of(weights, conv.output_channels, /*to_real=*/true));
    launches.add(packer_for(job, dtype, "pack_rows"), count, narrow(count), packing, narrow(depth),
                 type_of(weights), reading(from), decodings, writing(to),
                 too_large("its weights", dtype));
  };
  const std::string form =
      format(" rows of {} {}{}", depth, dtype, format_of(packing, weights, !job.quantized()));
  return {.held = packed_once(job, form, count * size_of(dtype), pack)};
}

}  // namespace plait::gpu
