// Any product, with no local memory for its operands. A team makes a tile of four pixels by four
// channels in registers, and its members share out the input channels. With TEAM 1, an item is on
// its own.

#define PIXELS 4
#define EACH_PIXEL(i) EACH(i, PIXELS)

#define WEIGHTS(row) WEIGHTS_AT(WEIGHT_TYPE, weights, first + (row)*blocks)

// Adds one tap, whose first block of weights is `first`. A pixel's `source` is where its input
// channels start, or negative in the padding.
void add_tap(Number4* sums, const int* sources, GLOBAL const uchar* x, GLOBAL const uchar* weights,
             uint first, uint blocks, int depth, int zero) {
  const int whole = depth & ~3;
  for (int k = MEMBER * 4; k < whole; k += TEAM * 4) {
    const Number4 w0 = WEIGHTS(k), w1 = WEIGHTS(k + 1), w2 = WEIGHTS(k + 2), w3 = WEIGHTS(k + 3);
    EACH_PIXEL(i) {
      if (sources[i] < 0) continue;
      const Number4 v = LESS_ZERO(load_block(X_TYPE, x, sources[i] + k, 4, false), zero);
      sums[i] = multiply_add(SPLAT(Number4, v.x), w0, sums[i]);
      sums[i] = multiply_add(SPLAT(Number4, v.y), w1, sums[i]);
      sums[i] = multiply_add(SPLAT(Number4, v.z), w2, sums[i]);
      sums[i] = multiply_add(SPLAT(Number4, v.w), w3, sums[i]);
    }
  }
  for (int k = whole + MEMBER; k < depth; k += TEAM) {
    const Number4 wk = WEIGHTS(k);
    EACH_PIXEL(i) {
      if (sources[i] < 0) continue;
      const Number v = NUMBER(load_one(X_TYPE, x, sources[i] + k), zero);
      sums[i] = multiply_add(SPLAT(Number4, v), wk, sums[i]);
    }
  }
}

// The input position that a tap of an output position reads, if that is inside the input.
int source_of(struct Axis axis, int position, int tap, int transposed) {
  if (!transposed) return first_source(axis, position) + tap * axis.dilation;
  const int start = position + axis.pad - tap;
  return start >= 0 && start % axis.stride == 0 ? start / axis.stride : -1;
}

// `x` points at the tile's group.
void add_window(Number4* sums, uint first_pixel, const struct Product* p, GLOBAL const uchar* x,
                GLOBAL const uchar* weights, uint block, uint blocks) {
  int image[PIXELS], down[PIXELS], across[PIXELS], sources[PIXELS];
  EACH_PIXEL(i) {
    const uint line = (first_pixel + i) / p->width.output;
    image[i] = line / p->height.output;
    down[i] = line % p->height.output;
    across[i] = (first_pixel + i) % p->width.output;
  }
  for (int row = 0; row < p->height.size; ++row) {
    for (int column = 0; column < p->width.size; ++column, block += p->depth * blocks) {
      EACH_PIXEL(i) {
        const int r = source_of(p->height, down[i], row, p->transposed);
        const int c = source_of(p->width, across[i], column, p->transposed);
        const bool real =
            first_pixel + i < p->pixels && is_inside(p->height, r) && is_inside(p->width, c);
        sources[i] =
            real ? ((image[i] * p->height.input + r) * p->width.input + c) * p->groups * p->depth
                 : -1;
      }
      add_tap(sums, sources, x, weights, block, blocks, p->depth, p->input_zero);
    }
  }
}

KERNEL dense(struct Product p, INPUT(x), INPUT(weights), EPILOGUE_PARAMETERS) {
  SPECIALIZE(p);
  BEGIN();
  const uint group_blocks = (p.outputs + 3u) / 4;
  const uint blocks = p.groups * group_blocks;
  const uint block_index = TEAM_INDEX % blocks;
  const uint group = block_index / group_blocks;
  const uint first_pixel = TEAM_INDEX / blocks * PIXELS;

  Number4 sums[PIXELS];
  EACH_PIXEL(i) sums[i] = 0;
  if (first_pixel < p.pixels) {
    add_window(sums, first_pixel, &p, IN(uchar, x) + (size_t)group * p.depth * SIZE_OF(X_TYPE),
               IN(uchar, weights), block_index, blocks);
  }

#if TEAM > 1
  LOCAL_ARRAY Number4 shares[PIXELS][GROUP];
  EACH_PIXEL(i) shares[i][ITEM] = sums[i];
  BARRIER();
#endif

  const int first_output = block_index % group_blocks * 4;
  const struct Block block =
      BLOCK_AT(epilogue, group * p.outputs + first_output, p.outputs - first_output);
#if TEAM > 1
  for (uint i = MEMBER; i < PIXELS && first_pixel + i < p.pixels; i += TEAM) {
    Number4 sum = 0;
    for (int member = 0; member < TEAM; ++member) sum = plus(sum, shares[i][TEAMMATE(member)]);
    FINISH(sum, first_pixel + i, block);
  }
#else
  // Shifting, rather than indexing, keeps the sums in registers with one copy of the epilogue.
  for (uint pixel = first_pixel; pixel < min(first_pixel + PIXELS, (uint)p.pixels); ++pixel) {
    FINISH(sums[0], pixel, block);
    EACH_PIXEL(i) sums[i] = sums[(i + 1) % PIXELS];
  }
#endif
}
