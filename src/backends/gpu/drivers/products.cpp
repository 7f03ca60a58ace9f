// The drivers for convolutions, fully connected layers and batched products, with what is fused
// into them.

#include "backends/gpu/drivers/drivers.h"
#include "backends/gpu/products/few_rows.h"
#include "backends/gpu/products/layer.h"
#include "backends/gpu/products/pipelined.h"

namespace plait::gpu {
namespace {

// Kernels count positions in 32 bits.
constexpr int32_t kMaxWindowStep = 1 << 16;

Method method_for(const Layer& layer, const Job& job, Choices::Timer time) {
  const auto is_allowed = [&](const Method& method) { return layer.can_use(method); };
  return job.choices.choose(layer.problem(), is_allowed, time);
}

std::unique_ptr<Step> best_step(const Layer& layer, const Job& job) {
  const auto time = [&](const Method& method) {
    return job.compile_queue.time(steps_of(layer.step(method)), job.graph);
  };
  return layer.step(method_for(layer, job, time));
}

std::unique_ptr<Step> product_step(const Job& job, const ConvGeometry& conv) {
  if (suits_row_product(job, conv)) return row_product(job, conv);
  if (suits_pipeline(job, conv)) return pipelined_product(job, conv);
  return best_step({job, conv}, job);
}

std::optional<ConvGeometry> convolution_of(const Job& job) {
  const auto* conv = job.operation().as<Conv>();
  return conv != nullptr ? std::optional(conv->geometry(job.node())) : std::nullopt;
}

Refusal refuse_product(const Node& node) {
  if (is_dynamic_product(node)) return "has no kernel for a scale that arrives as data";
  const DType x = node.input(0).dtype;
  const DType weights = node.input(1).dtype;
  if (Refusal refusal = unless_float32_or_int8(node)) return refusal;
  if (is_8_bit(weights) || weights == DType::packed || (x == DType::f32 && is_float(weights)))
    return std::nullopt;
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

Refusal refuse(const BatchMatMul& /*op*/, const Node& node) {
  if (node.input(0).dtype == DType::f32 && node.input(1).dtype == DType::f32) return std::nullopt;
  return format("has no kernel for {} by {}", node.input(0).dtype, node.input(1).dtype);
}

std::unique_ptr<Step> drive(const BatchMatMul& op, const Job& job) {
  return best_step({job, op}, job);
}

std::unique_ptr<Step> drive(const TransposeConv& op, const Job& job) {
  auto [batch, height, width, inputs, outputs] = op.geometry(job.node());
  for (SlidingAxis* axis : {&height, &width}) std::swap(axis->input, axis->output);
  const Coordinates strides = strides_of(job.node().input(1).shape);
  const FilterStrides filter{strides[0], strides[1], strides[2], strides[3]};
  auto step = best_step(
      {job, {batch, height, width, inputs, outputs, 1, filter}, /*transposed=*/true}, job);
  step->info.multiply_adds = op.geometry(job.node()).multiply_adds();
  return step;
}

std::unique_ptr<Step> drive(const Conv& op, const Job& job) {
  return product_step(job, op.geometry(job.node()));
}

std::unique_ptr<Step> drive(const FullyConnected& op, const Job& job) {
  if (job.node().input(1).blocks) return panel_product(op, job);
  return product_step(job, op.geometry(job.node()));
}

bool can_pair(const Job& first, const Job& second) {
  const auto depthwise = convolution_of(first);
  const auto pointwise = convolution_of(second);
  if (!depthwise || !pointwise || second.node().input_id() != first.output().id) return false;
  return depthwise->is_depthwise() && depthwise->groups % 4 == 0 && !first.group.add &&
         first.node().input(1).is_constant() && pointwise->groups == 1 && pointwise->is_pointwise();
}

Steps drive_pair(const Job& first, const Job& second) {
  const Layer depthwise(first, convolution_of(first).value());
  const Layer pointwise(second, convolution_of(second).value());
  const Layer both = pointwise.after(depthwise);
  const auto steps_by = [&](const Method& method) {
    if (method.tiling != nullptr) return steps_of(both.step(method));
    Steps apart = steps_of(best_step(depthwise, first));
    apart.push_back(product_step(second, pointwise.problem().conv));
    return apart;
  };
  const auto time = [&](const Method& method) {
    return first.compile_queue.time(steps_by(method), first.graph);
  };
  return steps_by(method_for(both, first, time));
}

}  // namespace plait::gpu
