// The drivers for operations that combine the elements along some axes.

#include "backends/gpu/drivers/drivers.h"

namespace plait::gpu {
namespace {

Kernel team_kernel(const Job& job, const char* name, int64_t results) {
  const int64_t terms = job.node().input().elements() / results;
  return job.kernel(job.in_teams("reductions.cl", job.team(), results, terms), name);
}

// The smallest work-group that can hold a row in its registers, if there is one.
Variant norm_variant(const Capabilities& device, int64_t length) {
  constexpr int kLargestGroup = 256;
  constexpr int kUsuallyHeld = 3;
  constexpr int kMostHeld = 8;
  const int64_t blocks = divide_up<int64_t>(length, 4);
  int group = device.has_warps ? kWarp : device.group_size();
  while (device.has_warps && group < kLargestGroup && blocks > int64_t{kUsuallyHeld} * group)
    group *= 2;
  const int64_t held = divide_up<int64_t>(blocks, group);
  const bool holds = held <= kMostHeld && device.builds_to_fit;
  return {.file = "norm.cl",
          .team = group,
          .shares = "teams.cl",
          .definitions = format(" -DHELD={}", holds ? held : 0),
          .group = group};
}

}  // namespace

Refusal refuse(const Reduce& op, const Node& node) {
  return op.kind != Reduce::Kind::product ? unless_float32_or_int8(node) : kNoKernel;
}

Refusal refuse(const ArgReduce& /*op*/, const Node& node) {
  if (type_of(node.input()) <= kBoolean) return std::nullopt;
  return format("has no {} kernel", node.input().dtype);
}

std::unique_ptr<Step> drive(const Reduce& op, const Job& job) {
  const Node node = job.node();
  const uint32_t axes = Reduce::axes(node);
  const Coordinates strides = strides_of(node.input().shape);
  const int64_t results = node.output().elements();
  const int code = op.adds() ? kSum : op.kind == Reduce::Kind::max ? kLargest : kSmallest;
  return kernel_step(job.info("reduce"), team_kernel(job, "reduce", results), results, code,
                     job.input(), node.input().zero_point(),
                     walk_of(Reduce::along(node, ~axes), strides), narrow(Reduce::terms(node)),
                     walk_of(Reduce::along(node, axes), strides), op.factor(node),
                     limits_for(node.output()), job.output());
}

std::unique_ptr<Step> drive(const ArgReduce& op, const Job& job) {
  const Node node = job.node();
  const AxisSplit split = split_at(node.input().shape, ArgReduce::axis(node));
  return kernel_step(job.info("arg reduce"), job.kernel({"arg_reduce.cl"}, "arg_reduce"),
                     node.output().elements(), type_of(node.input()), job.input(),
                     narrow(split.length), narrow(split.inner),
                     int{op.kind == ArgReduce::Kind::max}, type_of(node.output()), job.output());
}

std::unique_ptr<Step> drive(const LayerNorm& op, const Job& job) {
  const Node node = job.node();
  const int64_t length = node.output().shape.back();
  Variant variant = norm_variant(job.capabilities, length);
  variant.definitions += format(" -DCENTRES={:d} -DHAS_CONSTANTS={:d}{}", op.centres,
                                node.is_known(1) && node.is_known(2), job.types());
  const AligningKernel kernel(job, variant, "layer_norm", {length % 4 == 0, false});
  return make_step(job.overwriting_info("layer_norm"),
                   [=, x = job.input(), gamma = job.input(1), beta = job.input(2),
                    y = job.checked_output()](LaunchList& launches) {
                     const bool is_aligned =
                         launches.is_aligned(x, block_bytes(node.input().dtype)) &&
                         launches.is_aligned(y, block_bytes(y.tensor->dtype)) &&
                         launches.is_aligned(gamma, kVectorBytes) &&
                         launches.is_aligned(beta, kVectorBytes);
                     const int rows = narrow(y.tensor->elements() / length);
                     launches.add(kernel({is_aligned}), rows, rows, x, gamma, beta, op.epsilon, y);
                   });
}

std::unique_ptr<Step> drive(const Softmax& op, const Job& job) {
  const Node node = job.node();
  const Tensor& y = node.output();
  const int64_t rows = y.elements() / y.shape.back();
  const int group = job.capabilities.group_size();
  if (!job.quantized() && y.shape.back() >= group) {
    return kernel_step(job.overwriting_info("softmax_row"),
                       job.kernel({"softmax.cl", false, group, "teams.cl"}, "softmax_row"), rows,
                       job.input(), op.beta, job.output());
  }
  return kernel_step(job.overwriting_info("softmax"), team_kernel(job, "softmax", rows), rows,
                     job.input(), job.quantized() ? job.table(op.table(node)) : Input{},
                     job.quantized() ? Softmax::reciprocal_unit(node) : op.beta, limits_for(y),
                     job.output());
}

}  // namespace plait::gpu
