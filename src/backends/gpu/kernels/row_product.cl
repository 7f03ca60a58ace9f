// A product of very few rows, whose time is that of reading its weights. They are [channel][input],
// in whole chunks of 16 bytes, and they and the bias are constants. A work-group makes one block of
// channels, and its items share out the inputs. The host defines:
//
//   ROWS   how many there are

#define CHUNK (16 / SIZE_OF(WEIGHT_TYPE))  // weights
#define LOADS 2                            // that an item has in flight for each channel

// A chunk past the end repeats the last.
#define FETCH(first) \
  EACH(c, 4)         \
  EACH(i, LOADS) next[c][i] = weight_rows[c][min((first) + i * GROUP + ITEM, chunks - 1)];

float4 weights_in(uint4 chunk, int quad) {
  if (WEIGHT_TYPE == kF32) return as_float4(chunk);
  return widened_pairs(WEIGHT_TYPE, quad == 0 ? chunk.x : chunk.z, quad == 0 ? chunk.y : chunk.w);
}

float dot_added(float4 a, float4 b, float sum) {
  return MULTIPLY_ADD(a.w, b.w,
                      MULTIPLY_ADD(a.z, b.z, MULTIPLY_ADD(a.y, b.y, MULTIPLY_ADD(a.x, b.x, sum))));
}

KERNEL row_product(struct Product p, INPUT(x), INPUT(weights), EPILOGUE_PARAMETERS) {
  SPECIALIZE(p);
  LOCAL_ARRAY float4 shares[SHARES];
  const uint chunks = p.depth / CHUNK, channel = 4 * GROUP_INDEX;
  GLOBAL const uint4* weight_rows[4];
  EACH(c, 4) weight_rows[c] = IN(uint4, weights) + min(channel + c, p.outputs - 1u) * chunks;
  uint4 next[4][LOADS];
  FETCH(0)
  for (uint chunk = LOADS * GROUP + 8 * ITEM; chunk < chunks; chunk += 8 * GROUP) {
    EACH(c, 4) PREFETCH(weight_rows[c] + chunk);
  }
  const struct Block block = BLOCK_AT(epilogue, channel, p.outputs - channel);
  BEGIN();

  Number4 residuals[ROWS];
  float sums[ROWS][4];
  EACH(r, ROWS) {
    residuals[r] = ITEM == 0 ? RESIDUAL_AT(r, block) : SPLAT(Number4, 0);
    EACH(c, 4) sums[r][c] = 0;
  }
  for (uint first = 0; first < chunks; first += LOADS * GROUP) {
    if (first > 0) FETCH(first)
    EACH(i, LOADS) {
      const uint chunk = first + i * GROUP + ITEM;
      if (chunk >= chunks) continue;
      EACH(quad, CHUNK / 4) EACH(r, ROWS) {
        const float4 inputs = load_block(X_TYPE, IN(uchar, x),
                                         r * p.depth + chunk * CHUNK + 4 * quad, 4, ALIGNED_INPUT);
        EACH(c, 4) sums[r][c] = dot_added(inputs, weights_in(next[c][i], quad), sums[r][c]);
      }
    }
  }
  EACH(r, ROWS) {
    const float4 sum =
        summed_blocks(VECTOR(float4, sums[r][0], sums[r][1], sums[r][2], sums[r][3]), shares);
    if (ITEM == 0) FINISH_WITH(residuals[r], sum, r, block);
  }
}
