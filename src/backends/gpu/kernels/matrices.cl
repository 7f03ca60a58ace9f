// Reading operands that are batches of float matrices, whatever their strides.

// Where the matrix with a row-major index starts. The loop is unrolled so that the walk, which is a
// kernel's argument, need not be copied to memory that can be indexed.
uint start_of(const struct Matrices* matrices, uint index) {
  uint offset = 0;
  EACH(axis, 8) {
    if (axis >= matrices->batch.rank) break;
    offset += index % matrices->batch.sizes[axis] * matrices->batch.strides[axis];
    index /= matrices->batch.sizes[axis];
  }
  return offset;
}

// Four neighbours in a row, from a column that is a multiple of four. Those from `columns` on are
// zeros, and are not read.
float4 quad_at(GLOBAL const float* row, uint column, uint columns,
               const struct Matrices* matrices) {
  if (column >= columns) return SPLAT(float4, 0);
  if (matrices->is_aligned) return *(GLOBAL const float4*)(row + column);
  const uint stride = matrices->column_stride;
  GLOBAL const float* first = row + column * stride;
  return VECTOR(float4, first[0], column + 1 < columns ? first[stride] : 0,
                column + 2 < columns ? first[2 * stride] : 0,
                column + 3 < columns ? first[3 * stride] : 0);
}
