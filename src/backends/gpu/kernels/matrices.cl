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
float4 quad_at(GLOBAL const float* row, uint column, uint columns, const struct Matrices* matrices,
               bool is_aligned) {
  if (is_aligned)
    return column < columns ? *(GLOBAL const float4*)(row + column) : SPLAT(float4, 0);
  float lanes[4];
  EACH(i, 4) lanes[i] = column + i < columns ? row[(column + i) * matrices->column_stride] : 0;
  return VECTOR(float4, lanes[0], lanes[1], lanes[2], lanes[3]);
}

// Fills an array with quads; the other arguments may depend on the index `i`. The choice of load is
// made outside the loop, since a branch between two loads keeps them from being in flight together.
#define LOAD_QUADS(quads, count, row, column, columns, matrices)              \
  if ((matrices)->is_aligned) {                                               \
    EACH(i, count) quads[i] = quad_at(row, column, columns, matrices, true);  \
  } else {                                                                    \
    EACH(i, count) quads[i] = quad_at(row, column, columns, matrices, false); \
  }
