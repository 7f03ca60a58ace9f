#include "backends/cpu/drivers/thin_matmul.h"

#include "backends/cpu/drivers/planes.h"

namespace plait::cpu {
namespace {

// Packing a matrix takes about as long as multiplying it by this many rows.
constexpr int64_t kMostThinRows = 8;
// In vectors. A shorter dot product is mostly the sum across its lanes.
constexpr int64_t kShortestDot = 8;

// With few rows, b is read once and as it lies. Few columns would leave lanes idle, so then each
// result is a dot product, for which b's columns may have to be made contiguous first.
enum class ThinMethod : uint8_t { by_rows, by_columns, by_copied_columns };

std::optional<ThinMethod> thin_method(const BatchMatMul& op, const Job& job) {
  const Node node = job.node();
  const BatchMatMul::Geometry sizes = op.geometry(node);
  if (node.input(0).dtype != DType::f32 || node.input(1).dtype != DType::f32 || op.transpose_a ||
      node.input(1).is_constant() || product(sizes.batch) < job.context.threads) {
    return std::nullopt;
  }
  const bool has_long_dots = sizes.depth >= kShortestDot * job.kernels.lanes;
  if (has_long_dots && 4 * sizes.columns <= 3 * job.kernels.lanes) {
    const bool lies_well = op.transpose_b || sizes.columns == 1;
    return lies_well ? ThinMethod::by_columns : ThinMethod::by_copied_columns;
  }
  if (sizes.rows > kMostThinRows || (op.transpose_b && !has_long_dots)) return std::nullopt;
  return op.transpose_b ? ThinMethod::by_columns : ThinMethod::by_rows;
}

}  // namespace

std::unique_ptr<Step> thin_matmul(const BatchMatMul& op, const Job& job) {
  const std::optional<ThinMethod> method = thin_method(op, job);
  if (!method) return nullptr;
  const Node node = job.node();
  const BatchMatMul::Geometry sizes = op.geometry(node);
  const bool by_rows = method == ThinMethod::by_rows;
  const bool copies = method == ThinMethod::by_copied_columns;
  const UnpackedKernels& kernels = job.kernels.cache->f32;
  const auto multiply = by_rows ? kernels.multiply_by_rows : kernels.multiply_by_columns;
  const Split matrices = job.split(product(sizes.batch), sizes.multiply_adds());
  StepInfo info = job.info("thin batched product");
  info.multiply_adds = sizes.multiply_adds();
  if (copies) job.give_thread_scratch(info, matrices, sizes.depth * sizes.columns * sizeof(float));
  return make_step(std::move(info), [=](const Frame& frame, Crew& crew) {
    const int64_t rows = sizes.rows;
    const int64_t depth = sizes.depth;
    const int64_t columns = sizes.columns;
    matrices.run(crew, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t i = begin; i < end; ++i) {
        const float* b = frame.data<float>(node.input_id(1)) + sizes.b_matrix(i) * depth * columns;
        if (copies) {
          auto* const copy = reinterpret_cast<float*>(frame.thread_scratch(thread));
          copy_floats({columns, 1, depth}, {depth, columns, 1}, copy, std::exchange(b, copy));
        }
        multiply({.input = frame.data<float>(node.input_id()) + sizes.a_matrix(i) * rows * depth,
                  .input_stride = depth,
                  .rows = rows,
                  .depth = depth,
                  .matrix = b,
                  .matrix_stride = by_rows ? columns : depth,
                  .columns = columns,
                  .output = frame.data<float>(node.output_id()) + i * rows * columns});
      }
    });
  });
}

}  // namespace plait::cpu
