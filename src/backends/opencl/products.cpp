// The driver for convolutions and fully connected layers, with what is fused into them.

#include "backends/opencl/drivers.h"
#include "backends/opencl/launcher.h"
#include "backends/opencl/weights.h"

namespace plait::opencl {
namespace {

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

Ending ending_of(const Job& job, int64_t channels) {
  Ending ending{epilogue_of(job, job.operation().applied_activation()), job.input(2),
                factors_of(job, channels), job.tensor(job.group.residual)};
  if (!job.group.unary) return ending;
  const Operation& unary = job.graph.operations[*job.group.unary];
  if (job.quantized()) {
    ending.table = job.table(unary.as<Unary>()->table(job.graph.node(unary)));
  } else {
    ending.epilogue.function = function_of(*unary.as<Unary>()).value();
  }
  return ending;
}

// Methods are timed on memory of their own, whose content does not matter.
Method method_for(const ProductLauncher& launcher, const ConvGeometry& conv, const Job& job) {
  if (!launcher.can_be_tiled()) return {};
  std::vector<DeviceMemory> memory;
  const auto time = [&](const Method& method) {
    const Node node = job.node();
    const size_t weight_bytes = round_up<int64_t>(conv.output_channels, 4) * conv.taps() *
                                conv.input_channels * sizeof(float);
    for (const size_t bytes : {node.input().bytes(), weight_bytes, node.output().bytes()}) {
      if (memory.size() < 3) memory.push_back(job.device.allocate(bytes));
    }
    const DeviceMemory parts = job.device.allocate(launcher.part_bytes(method));
    const Kernel kernel = launcher.kernel(method, {}, std::nullopt);
    const int channels = narrow(conv.output_channels);
    return job.workshop.time([&](Launches& launches) {
      launcher.add(launches, method, kernel, {memory[0].handle()}, {memory[1].handle()},
                   {parts.handle()}, {}, Address{memory[2].handle()}, Rows{channels, channels});
    });
  };
  return choose_method(conv, to_string(job.node().input().dtype), job.workshop, job.context.disk,
                       time);
}

std::unique_ptr<Step> product_step(const ConvGeometry& conv, const Job& job,
                                   bool transposed = false) {
  const PackedWeights weights(job, conv);
  const ProductLauncher launcher(conv, transposed, job);
  const Method method = method_for(launcher, conv, job);
  const Ending ending = ending_of(job, conv.output_channels);
  const auto function =
      job.group.unary ? std::optional(ending.epilogue.function.code) : std::nullopt;
  launcher.kernel(method, {}, function);  // built now, since binding seldom needs another

  StepInfo info = job.info(launcher.name(method));
  info.scratch_bytes = weights.scratch_bytes() + launcher.part_bytes(method);
  if (info.scratch_bytes > 0) info.scratch_bytes += kVectorBytes;
  info.multiply_adds = conv.multiply_adds();
  const size_t block_bytes = 4 * size_of(job.node().input().dtype);
  return make_step(std::move(info), [=, x = job.input(0), y = job.output()](Launches& launches) {
    const auto is_aligned = [&](const Input& operand) {
      return launches.address_of(operand).offset % block_bytes == 0;
    };
    const bool is_output_aligned = is_aligned({y.id}) && is_aligned(ending.residual) &&
                                   launches.frame().buffer(y.id).pitch % block_bytes == 0;
    const Kernel kernel = launcher.kernel(method, {is_aligned(x), is_output_aligned}, function);
    const Address packed = weights.prepare(launches);
    Address parts = launches.scratch();
    parts.offset += weights.scratch_bytes();
    launcher.add(launches, method, kernel, launches.address_of(x), packed, parts, ending, y);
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

Refusal refuse(const TransposeConv& /*op*/, const Node& node) { return refuse_product(node); }

std::unique_ptr<Step> drive(const TransposeConv& op, const Job& job) {
  auto [batch, height, width, inputs, outputs] = op.geometry(job.node());
  for (SlidingAxis* axis : {&height, &width}) std::swap(axis->input, axis->output);
  const Coordinates strides = strides_of(job.node().input(1).shape);
  const FilterStrides filter{strides[0], strides[1], strides[2], strides[3]};
  auto step =
      product_step({batch, height, width, inputs, outputs, 1, filter}, job, /*transposed=*/true);
  step->info.multiply_adds = op.geometry(job.node()).multiply_adds();
  return step;
}

std::unique_ptr<Step> drive(const Conv& op, const Job& job) {
  return product_step(op.geometry(job.node()), job);
}

std::unique_ptr<Step> drive(const FullyConnected& op, const Job& job) {
  return product_step(op.geometry(job.node()), job);
}

}  // namespace plait::opencl
