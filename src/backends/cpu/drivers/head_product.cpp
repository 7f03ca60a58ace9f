#include "backends/cpu/drivers/head_product.h"

namespace plait::cpu {

HeadProduct::HeadProduct(const Matrix& matrix, const Tensor& tensor, bool has_few_rows,
                         const InstructionSet& set)
    : matrix_(matrix), kernels_(*set.kernels), products_(set.products(DType::f32, matrix.columns)) {
  if (has_few_rows && (matrix.depth_stride == 1 || matrix.column_stride == 1)) return;
  layout_ = WeightLayout::dense(
      Blocking::matrix(matrix.depth, matrix.columns, matrix.depth_stride, matrix.column_stride),
      tensor, products_);
}

int64_t HeadProduct::packed_floats() const {
  return layout_ ? static_cast<int64_t>(round_up(layout_->bytes(), kAlignment) / sizeof(float)) : 0;
}

const float* HeadProduct::prepare(const float* matrix, float* packed) const {
  if (!layout_) return matrix;
  layout_->pack(reinterpret_cast<const std::byte*>(matrix), reinterpret_cast<std::byte*>(packed));
  return packed;
}

HeadProduct::Span HeadProduct::covering(Span columns) const {
  if (!layout_) return columns;
  const auto holding = [&](int64_t column) -> const Panel& {
    return *std::prev(std::ranges::upper_bound(layout_->panels(), column, {}, &Panel::channel));
  };
  const Panel& last = holding(columns.end - 1);
  return {holding(columns.begin).channel, last.channel + last.channels};
}

void HeadProduct::multiply(const Rows& rows, const float* prepared, Span depths, Span columns,
                           float* output) const {
  if (layout_) return multiply_packed(rows, prepared, depths, columns, output);
  const bool by_rows = matrix_.column_stride == 1;
  (by_rows ? kernels_.cache->f32.multiply_by_rows : kernels_.cache->f32.multiply_by_columns)(
      {.input = rows.data,
       .input_stride = rows.stride,
       .rows = rows.count,
       .depth = depths.end - depths.begin,
       .matrix =
           prepared + depths.begin * matrix_.depth_stride + columns.begin * matrix_.column_stride,
       .matrix_stride = by_rows ? matrix_.depth_stride : matrix_.column_stride,
       .columns = columns.end - columns.begin,
       .output = output});
}

void HeadProduct::multiply_packed(const Rows& rows, const float* packed, Span depths, Span columns,
                                  float* output) const {
  static constexpr std::array<float, 64> kZeros{};  // for the widest panel
  static constexpr int64_t kOnlySegment = 0;
  std::array<int64_t, kBlockRows> offsets;
  for (int64_t row = 0; row < rows.count; ++row) {
    offsets[row] = row * rows.stride * int64_t{sizeof(float)};
  }
  ProductArgs args{.input = reinterpret_cast<const std::byte*>(rows.data),
                   .pixel_offsets = offsets.data(),
                   .pixels = rows.count,
                   .segment_offsets = &kOnlySegment,
                   .segments = 1,
                   .words = depths.end - depths.begin,
                   .epilogue = {.initial = kZeros.data(),
                                .limits = limits_for({}),
                                .output_stride = columns.end - columns.begin}};
  for (const Panel& panel : layout_->panels()) {
    if (panel.channel < columns.begin || panel.channel >= columns.end) continue;
    args.panel = packed + panel.offset / sizeof(float) + depths.begin * panel.width;
    args.channels = panel.channels;
    args.epilogue.output = output + (panel.channel - columns.begin);
    products_.dense(args);
  }
}

}  // namespace plait::cpu
