// Reading operands that are batches of float matrices, whatever their strides. The host may define:
//
//   BATCH_RANK   the most axes that any of their batches has

#ifndef BATCH_RANK
#define BATCH_RANK 8
#endif

// Where the matrix with a row-major index starts. The loop is unrolled so that the walk, which is a
// kernel's argument, need not be copied to memory that can be indexed.
uint start_of(const struct Matrices* matrices, uint index) {
  uint offset = matrices->first;
  EACH(axis, BATCH_RANK) {
    if (axis >= matrices->batch.rank) break;
    const uint size = matrices->batch.sizes[axis];
    offset += (axis + 1 < BATCH_RANK ? index % size : index) * matrices->batch.strides[axis];
    index /= size;
  }
  return offset;
}

// Four neighbours in the row that starts at `row`, from a column that is a multiple of four. Those
// from `columns` on are zeros, and are not read.
float4 quad_at(int type, GLOBAL const uchar* data, uint row, uint column, uint columns,
               const struct Matrices* matrices, bool is_aligned) {
  if (is_aligned) {
    return column < columns ? convert_float4(load_block(type, data, row + column, 4, true))
                            : SPLAT(float4, 0);
  }
  float lanes[4];
  EACH(i, 4) {
    const uint at = row + (column + i) * matrices->column_stride;
    lanes[i] = column + i < columns ? load_as_float(type, data, at) : 0;
  }
  return VECTOR(float4, lanes[0], lanes[1], lanes[2], lanes[3]);
}

// Fills an array with quads; the other arguments may depend on the index `i`. The choice of load is
// made outside the loop, since a branch between two loads keeps them from being in flight together.
#define LOAD_QUADS(quads, count, type, data, row, column, columns, matrices)              \
  if ((matrices)->is_aligned) {                                                           \
    EACH(i, count) quads[i] = quad_at(type, data, row, column, columns, matrices, true);  \
  } else {                                                                                \
    EACH(i, count) quads[i] = quad_at(type, data, row, column, columns, matrices, false); \
  }
