#include "backends/gpu/products/epilogue.h"

namespace plait::gpu {
namespace {

EpilogueTerms terms_of(const Job& job, Activation activation) {
  const Node node = job.node();
  EpilogueTerms terms{.bias_type = node.has_input(2) ? type_of(node.input(2)) : kF32,
                      .product = limits_for(node.output(), activation),
                      .product_multiplier = 1,
                      .residual_multiplier = 1};
  if (!job.group.add) return terms;
  const Operation& add = job.graph.operations[*job.group.add];
  const Tensor& sum = job.graph.tensors[add.outputs[0]];
  const Tensor& residual = job.graph.tensors[job.group.residual];
  terms.sum = limits_for(sum, add.as<Binary>()->activation);
  if (job.quantized()) {
    terms.product_multiplier = multiplier(node.output().scale(), sum);
    terms.residual_multiplier = multiplier(residual.scale(), sum);
    terms.residual_zero = residual.zero_point();
  }
  return terms;
}

// See EPILOGUE in epilogue.cl.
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

std::string Epilogue::definitions() const {
  return format(" -DFUNCTION={}{}{}", function, type_definition("Y_TYPE", y.tensor->dtype),
                type_definition("OTHER_TYPE", residual_type));
}

std::string Epilogue::terms_definition() const {
  if (is_8_bit(y.tensor->dtype)) return "";
  const auto bits = [](float value) { return std::bit_cast<int>(value); };
  const Limits& last = terms.function.limits;
  const bool has_residual = residual.held || residual.tensor != kAbsent;
  return list_definition(
      "TERMS", std::array{int{factors.held != nullptr}, int{has_residual}, terms.bias_type,
                          bits(terms.product.low), bits(terms.product.high), bits(terms.sum.low),
                          bits(terms.sum.high), bits(last.low), bits(last.high)});
}

bool Epilogue::is_aligned(const LaunchList& launches) const {
  return launches.is_aligned(y, block_bytes(y.tensor->dtype)) &&
         launches.is_aligned(residual, block_bytes(residual_type));
}

bool has_constant_weights_and_bias(const Node& product) {
  return product.is_known(1) && product.is_known(2);
}

Epilogue epilogue_of(const Job& job, int64_t channels) {
  Epilogue epilogue{terms_of(job, job.operation().applied_activation()), job.input(2),
                    factors_of(job, channels), job.tensor(job.group.residual)};
  if (job.group.add) epilogue.residual_type = job.graph.tensors[job.group.residual].dtype;
  epilogue.y = job.checked_output();
  if (job.group.tail.empty()) return epilogue;
  const Operation& unary = job.graph.operations[job.group.tail[0]];
  if (job.quantized()) {
    epilogue.table = job.table(unary.as<Unary>()->table(job.graph.node(unary)));
  } else {
    epilogue.terms.function = function_of(*unary.as<Unary>()).value();
  }
  epilogue.function = epilogue.terms.function.code;
  return epilogue;
}

}  // namespace plait::gpu
