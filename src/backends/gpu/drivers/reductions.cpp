// The drivers for operations that combine the elements along some axes.

#include "backends/gpu/drivers/drivers.h"

namespace plait::gpu {
namespace {

Kernel team_kernel(const Job& job, const char* name, int64_t results) {
  const int64_t terms = job.node().input().elements() / results;
  return job.team_kernel("reductions.cl", name, job.team(), results, terms);
}

// For a kernel of rows.cl, which takes the input, these arguments and the output.
template <class... Args>
std::unique_ptr<Step> row_step(const Job& job, const char* name, const Args&... args) {
  const Node node = job.node();
  return kernel_step(job.overwriting_info(name),
                     job.kernel({"rows.cl", false, job.capabilities.group_size()}, name),
                     node.output().elements() / node.output().shape.back(), job.input(), args...,
                     job.output());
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
  return row_step(job, "layer_norm", job.input(1), job.input(2), op.epsilon, int{op.centres});
}

std::unique_ptr<Step> drive(const Softmax& op, const Job& job) {
  const Node node = job.node();
  const Tensor& y = node.output();
  if (!job.quantized() && y.shape.back() >= job.capabilities.group_size()) {
    return row_step(job, "softmax_row", op.beta);
  }
  const int64_t rows = y.elements() / y.shape.back();
  return kernel_step(job.overwriting_info("softmax"), team_kernel(job, "softmax", rows), rows,
                     job.input(), job.quantized() ? job.table(op.table(node)) : Input{},
                     job.quantized() ? Softmax::reciprocal_unit(node) : op.beta, limits_for(y),
                     job.output());
}

}  // namespace plait::gpu
