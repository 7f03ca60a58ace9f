// The driver for batched matrix products.

#include "backends/gpu/drivers/drivers.h"

namespace plait::gpu {
namespace {

constexpr int64_t kTileSide = 16;  // as in matrices.cl

Walk batch_walk(const Shape& batch, Coordinates strides, int64_t matrix_elements) {
  for (int64_t& stride : strides) stride *= matrix_elements;
  return walk_of(batch, strides);
}

}  // namespace

Refusal refuse(const BatchMatMul& /*op*/, const Node& node) {
  if (node.input(0).dtype == DType::f32 && node.input(1).dtype == DType::f32) return std::nullopt;
  return format("has no kernel for {} by {}", node.input(0).dtype, node.input(1).dtype);
}

std::unique_ptr<Step> drive(const BatchMatMul& op, const Job& job) {
  const BatchMatMul::Geometry sizes = op.geometry(job.node());
  Matrices m{narrow(sizes.rows), narrow(sizes.depth), narrow(sizes.columns)};
  std::tie(m.a_row, m.a_depth) = op.transpose_a ? std::pair(1, m.rows) : std::pair(m.depth, 1);
  std::tie(m.b_depth, m.b_column) =
      op.transpose_b ? std::pair(1, m.depth) : std::pair(m.columns, 1);
  const int64_t tiles =
      product(sizes.batch) * divide_up(sizes.rows, kTileSide) * divide_up(sizes.columns, kTileSide);
  const Kernel kernel =
      job.kernel({"matrices.cl", false, job.capabilities.group_size()}, "multiply_matrices");
  StepInfo info = job.info("batched product");
  info.multiply_adds = sizes.multiply_adds();
  return make_step(std::move(info), [=, a = job.input(0), b = job.input(1),
                                     y = job.output()](LaunchList& launches) {
    launches.add(kernel, tiles, m, a,
                 batch_walk(sizes.batch, sizes.a_strides, sizes.rows * sizes.depth), b,
                 batch_walk(sizes.batch, sizes.b_strides, sizes.depth * sizes.columns), y);
  });
}

}  // namespace plait::gpu
