// The driver for convolutions and fully connected layers, with what is fused into them.

#include "backends/opencl/drivers.h"
#include "backends/opencl/weights.h"

namespace plait::opencl {
namespace {

constexpr int64_t kTilePixels = 4;  // as in dense.cl
// With fewer tiles than this for each compute unit, a long sum is shared out within a team.
constexpr int64_t kTilesToFillUnit = 128;
// Kernels count positions in 32 bits.
constexpr int32_t kMaxWindowStep = 1 << 16;

Epilogue epilogue_of(const Job& job, Activation activation) {
  const Node node = job.node();
  Epilogue epilogue{.bias_type = node.has_input(2) ? type_of(node.input(2)) : kF32,
                    .product = limits_for(node.output(), activation),
                    .product_multiplier = 1,
                    .residual_multiplier = 1};
  if (!job.group.add) return epilogue;
  const Operation& add = job.graph.operations[*job.group.add];
  const Tensor& sum = job.graph.tensors[add.outputs[0]];
  const Tensor& residual = job.graph.tensors[job.group.residual];
  epilogue.sum = limits_for(sum, add.as<Binary>()->activation);
  if (job.quantized()) {
    epilogue.product_multiplier = multiplier(node.output().scale(), sum);
    epilogue.residual_multiplier = multiplier(residual.scale(), sum);
    epilogue.residual_zero = residual.zero_point();
  }
  return epilogue;
}

// See EPILOGUE_PARAMETERS.
Input factors_of(const Job& job, int64_t channels) {
  if (!job.quantized() && !job.group.prelu) return {};
  const Node node = job.node();
  const auto factor = [&](int64_t channel) {
    if (!job.group.prelu) {
      return product_multiplier(node.input(0), node.input(1), channel, node.output());
    }
    const Tensor& slopes = job.graph.node(job.graph.operations[*job.group.prelu]).input(1);
    return element_as<float>(slopes.dtype, slopes.constant.data(), channel % slopes.elements());
  };
  std::vector<float> factors(channels + 3);
  for (int64_t channel = 0; channel < channels; ++channel) factors[channel] = factor(channel);
  return job.table(factors);
}

Kernel choose_kernel(const Job& job, const ConvGeometry& conv, int64_t tiles) {
  if (conv.is_depthwise()) {
    return job.kernel({"depthwise.cl", job.quantized(), 1, "epilogue.cl"}, "depthwise");
  }
  const bool shared = tiles < kTilesToFillUnit * job.device.compute_units() &&
                      conv.group_inputs() >= int64_t{2} * job.team();
  return job.kernel({"dense.cl", job.quantized(), shared ? job.team() : 1, "epilogue.cl"}, "dense");
}

std::unique_ptr<Step> product_step(const ConvGeometry& conv, Activation activation,
                                   const Job& job) {
  const PackedWeights weights(job, conv);
  const int64_t tile_pixels = conv.is_depthwise() ? 1 : kTilePixels;
  const int64_t tiles = divide_up(conv.output_pixels(), tile_pixels) * weights.blocks();
  const Kernel kernel = choose_kernel(job, conv, tiles);
  const Product product{.height = axis_of(conv.height),
                        .width = axis_of(conv.width),
                        .pixels = narrow(conv.output_pixels()),
                        .groups = weights.packing().groups,
                        .depth = weights.packing().depth,
                        .outputs = weights.packing().outputs,
                        .input_zero = job.node().input().zero_point()};

  StepInfo info = job.info(kernel.team > 1 ? "dense in teams" : kernel.name);
  info.scratch_bytes = weights.scratch_bytes();
  info.multiply_adds = conv.multiply_adds();
  return make_step(
      std::move(info),
      [=, x = job.input(0), epilogue = epilogue_of(job, activation), bias = job.input(2),
       factors = factors_of(job, conv.output_channels), residual = job.tensor(job.group.residual),
       y = job.output()](Launches& launches) {
        const Address packed = weights.prepare(launches);
        launches.add(kernel, tiles, product, x, packed, epilogue, bias, factors, residual, y);
      });
}

Refusal refuse_product(const Node& node) {
  if (is_dynamic_product(node)) return "has no kernel for a scale that arrives as data";
  const DType x = node.input(0).dtype;
  const DType weights = node.input(1).dtype;
  if (Refusal refusal = unless_float32_or_int8(node)) return refusal;
  if (x == DType::f32 ? is_float(weights) : is_8_bit(weights)) return std::nullopt;
  return format("has no kernel for {} with {} weights", x, weights);
}

}  // namespace

Refusal refuse(const Conv& op, const Node& node) {
  for (const WindowAxis& axis : {op.window.height, op.window.width}) {
    if (std::max({axis.dilation, axis.pad_before, axis.pad_after}) > kMaxWindowStep) {
      return format("takes dilation and padding up to {}", kMaxWindowStep);
    }
  }
  return refuse_product(node);
}

Refusal refuse(const FullyConnected& /*op*/, const Node& node) { return refuse_product(node); }

std::unique_ptr<Step> drive(const Conv& op, const Job& job) {
  return product_step(op.geometry(job.node()), op.activation, job);
}

std::unique_ptr<Step> drive(const FullyConnected& op, const Job& job) {
  return product_step(op.geometry(job.node()), op.activation, job);
}

}  // namespace plait::opencl
