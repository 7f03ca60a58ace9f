// Batched float products, where both sides arrive as data. A work-group makes a square tile, and
// each of its items every GROUP-th element of that.

#define SIDE 16
#define SQUARE (SIDE * SIDE)
#define SHARE (SQUARE / GROUP)

// A square of a matrix whose rows are `depth` long, with zeros beyond its edges. Neighbouring items
// read along whichever stride is shorter.
void load_square(LOCAL float square[SIDE][SIDE + 1], GLOBAL const float* matrix, uint first_row,
                 uint rows, uint row_stride, uint first_k, uint depth, uint k_stride) {
  for (uint i = ITEM; i < SQUARE; i += GROUP) {
    const uint row = k_stride < row_stride ? i / SIDE : i % SIDE;
    const uint k = k_stride < row_stride ? i % SIDE : i / SIDE;
    const bool is_real = first_row + row < rows && first_k + k < depth;
    square[row][k] =
        is_real ? matrix[(first_row + row) * row_stride + (first_k + k) * k_stride] : 0;
  }
}

// The walks lead from the number of a product to its two matrices.
KERNEL multiply_matrices(struct Matrices m, INPUT(a), struct Walk a_walk, INPUT(b),
                         struct Walk b_walk, OUTPUT(y), struct Rows rows) {
  LOCAL_ARRAY float a_square[SIDE][SIDE + 1];
  LOCAL_ARRAY float b_square[SIDE][SIDE + 1];
  const uint across = (m.columns + (SIDE - 1u)) / SIDE;
  const uint down = (m.rows + (SIDE - 1u)) / SIDE;
  const uint first_column = GROUP_INDEX % across * SIDE;
  const uint first_row = GROUP_INDEX / across % down * SIDE;
  const uint batch = GROUP_INDEX / across / down;
  GLOBAL const float* a = IN(float, a) + offset_at(&a_walk, batch);
  GLOBAL const float* b = IN(float, b) + offset_at(&b_walk, batch);

  float sums[SHARE] = {0};
  for (uint first_k = 0; first_k < m.depth; first_k += SIDE) {
    load_square(a_square, a, first_row, m.rows, m.a_row, first_k, m.depth, m.a_depth);
    load_square(b_square, b, first_column, m.columns, m.b_column, first_k, m.depth, m.b_depth);
    BARRIER();
    for (uint i = 0; i < SHARE; ++i) {
      const uint at = ITEM + i * GROUP;
      for (uint k = 0; k < SIDE; ++k) {
        sums[i] = mad(a_square[at / SIDE][k], b_square[at % SIDE][k], sums[i]);
      }
    }
    BARRIER();
  }
  for (uint i = 0; i < SHARE; ++i) {
    const uint row = first_row + (ITEM + i * GROUP) / SIDE;
    const uint column = first_column + (ITEM + i * GROUP) % SIDE;
    if (row >= m.rows || column >= m.columns) continue;
    OUT(float, y)[(batch * m.rows + row) * rows.pitch + column] = sums[i];
  }
}
