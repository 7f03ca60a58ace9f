// A batched product without tiles, for devices that gain nothing from local memory. An item makes
// four columns of one row. See tiled.cl for how a Product describes it.

KERNEL batched(struct Product p, INPUT(x), INPUT(weights), struct Matrices left,
               struct Matrices right, EPILOGUE_PARAMETERS) {
  SPECIALIZE(p);
  BEGIN();
  const uint blocks = (p.outputs + 3u) / 4;
  const uint pixel = GLOBAL_INDEX / blocks;
  const uint column = GLOBAL_INDEX % blocks * 4;
  if (pixel >= p.pixels) return;
  const uint matrix = pixel / p.width.output;
  GLOBAL const float* a =
      IN(float, x) + start_of(&left, matrix) + pixel % p.width.output * left.row_stride;
  const uint b = start_of(&right, matrix);
  float4 sum = SPLAT(float4, 0);
  for (uint k = 0; k < p.depth; ++k) {
    sum = multiply_add(SPLAT(float4, a[k * left.column_stride]),
                       quad_at(kF32, IN(uchar, weights), b + k * right.row_stride, column,
                               p.outputs, &right, right.is_aligned),
                       sum);
  }
  const struct Block block = BLOCK_AT(epilogue, column, p.outputs - column);
  FINISH(sum, pixel, block);
}
