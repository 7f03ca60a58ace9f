// The drivers for pooling and resizing.

#include "backends/gpu/drivers/drivers.h"

namespace plait::gpu {
namespace {

// One for each number of taps that a window can count.
Input pool_multipliers(const Pool& op, const PoolGeometry& pool, const Job& job) {
  if (!job.quantized()) return {};
  const auto most = [&](const SlidingAxis& axis) {
    return op.counts_padding ? axis.size : std::min(axis.size, axis.input);
  };
  StepTable<float> multipliers(most(pool.height) * most(pool.width) + 1, job.context.memory);
  for (int64_t taps = 0; taps < multipliers.size(); ++taps) {
    multipliers[taps] = op.quantized_multiplier(job.node(), taps);
  }
  return job.table(multipliers);
}

}  // namespace

Refusal refuse(const Pool& op, const Node& node) {
  const bool known = op.kind == Pool::Kind::max || op.kind == Pool::Kind::average;
  return known ? unless_float32_or_int8(node) : kNoKernel;
}

std::unique_ptr<Step> drive(const Pool& op, const Job& job) {
  const Node node = job.node();
  const PoolGeometry pool = op.geometry(node);
  const int64_t results = node.output().elements();
  Variant variant = job.in_teams("images.cl", 1, results, pool.height.size * pool.width.size);
  variant.definitions = job.types();
  if (!job.capabilities.is_cpu && std::max(pool.height.size, pool.width.size) <= 3 &&
      variant.team == 1)
    variant.definitions += " -DSIDE=3";
  const Kernel kernel = job.kernel(variant, "pool");
  return kernel_step(job.info("pool"), kernel, results, job.input(), node.input().zero_point(),
                     axis_of(pool.height), axis_of(pool.width), int{op.kind == Pool::Kind::max},
                     int{op.counts_padding}, pool_multipliers(op, pool, job),
                     limits_for(node.output(), op.activation), job.checked_output());
}

std::unique_ptr<Step> drive(const Resize& op, const Job& job) {
  static_assert(sizeof(Resize::Sample) == 12, "images.cl repeats its layout");
  const Tensor& x = job.node().input();
  const Tensor& y = job.node().output();
  StepTable<Resize::Sample> samples(y.shape[1] + y.shape[2], job.context.memory);
  auto next = samples.begin();
  for (const size_t axis : {1, 2}) {
    for (int64_t position = 0; position < y.shape[axis]; ++position) {
      *next++ = op.sample(position, x.shape[axis], y.shape[axis]);
    }
  }
  const auto sizes = [&](size_t axis) {
    return Axis{narrow(x.shape[axis]), narrow(y.shape[axis])};
  };
  return kernel_step(job.info("resize"), job.kernel({"images.cl", job.quantized()}, "resize"),
                     y.elements(), job.input(), x.zero_point(), sizes(1), sizes(2),
                     job.table(samples), job.quantized() ? multiplier(x.scale(), y) : 1.0F,
                     limits_for(y), job.output());
}

}  // namespace plait::gpu
