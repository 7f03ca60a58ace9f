#include "backends/opencl/ending.h"

namespace plait::opencl {
namespace {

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

// See ENDING in epilogue.cl.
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

}  // namespace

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
  ending.function = ending.epilogue.function.code;
  return ending;
}

}  // namespace plait::opencl
