// A convolution of one group as a matrix product, whose left matrix is never written out.
//
// A work-group makes a tile of pixels by channels. In each round it brings some more of the window
// and the weights into local memory, while the next round's are already on their way to registers.
// The host defines the tiling:
//
//   PIXELS, BLOCKS   what one item sums: so many pixels by so many blocks of four channels
//   LINES, COLUMNS   how many items lie along the tile's pixels and channels
//   SLICES, STEP     so many such sets of items share a round, each with STEP times four inputs
//
// With INNER_FUNCTION, the layer is pointwise and its input is never written out either: it is the
// result of the depthwise layer `inner` on `x`, and each tile computes what it needs of that.
//
// With BATCHED, it is a product of two batches of float matrices. Each image is the rows of one
// matrix of `x`, and has its own matrix of `weights`. Both are read where they are, by their
// strides.
//
// A layer with too few tiles for the device is also cut into parts, along its sum. Each then writes
// to scratch, and `join_parts` finishes. Slices and parts are added in order, so the bits are the
// same in every run.

#define TILE_PIXELS (LINES * PIXELS)
#define TILE_BLOCKS (COLUMNS * BLOCKS)
#define TILE (TILE_PIXELS * TILE_BLOCKS)
#define QUADS (SLICES * STEP)
#define ROUND (4 * QUADS)
#define X_PITCH (QUADS + 1)  // odd, so that neighbouring lines are in different banks
#define X_VECTORS (TILE_PIXELS * X_PITCH)
#define OPERAND_VECTORS (X_VECTORS + ROUND * TILE_BLOCKS)
#define X_LOADS (TILE_PIXELS * QUADS / GROUP)
#define W_LOADS (ROUND * TILE_BLOCKS / GROUP)

#define CURSORS (ALIGNED_INPUT ? 1 : 4)

// A place in the window, or a distance between two. It moves on without a division.
struct Cursor {
  int channel;
  int column;
  int row;
};

struct Cursor cursor_at(uint index, const struct Product* p) {
  const uint tap = index / p->depth;
  const struct Cursor cursor = {(int)(index % p->depth), (int)(tap % p->width.size),
                                (int)(tap / p->width.size)};
  return cursor;
}

struct Cursor moved(struct Cursor at, struct Cursor by, const struct Product* p) {
  const int next_column = at.channel + by.channel >= p->depth;
  const int next_row = at.column + by.column + next_column >= p->width.size;
  const struct Cursor cursor = {
      at.channel + by.channel - (next_column ? p->depth : 0),
      at.column + by.column + next_column - (next_row ? p->width.size : 0),
      at.row + by.row + next_row};
  return cursor;
}

// Negative in the padding, and past the window's end.
int source_at(struct Origin origin, struct Cursor at, const struct Product* p) {
  const int pixel = at.row < p->height.size ? pixel_at(origin, at.row, at.column, p) : -1;
  return pixel < 0 ? -1 : pixel * p->depth + at.channel;
}

Number4 load_quad(GLOBAL const uchar* x, struct Origin origin, const struct Cursor* at,
                  const struct Product* p) {
#if ALIGNED_INPUT
  const int source = source_at(origin, *at, p);
  return source < 0 ? SPLAT(Number4, 0)
                    : LESS_ZERO(load_block(X_TYPE, x, source, 4, true), p->input_zero);
#else
  Number lanes[4];
  EACH(i, 4) {
    const int source = source_at(origin, at[i], p);
    lanes[i] = source < 0 ? 0 : NUMBER(load_one(X_TYPE, x, source), p->input_zero);
  }
  return VECTOR(Number4, lanes[0], lanes[1], lanes[2], lanes[3]);
#endif
}

// FETCH_W and FETCH_X bring this item's weights and inputs for the round that starts at `first`.
#define W_ROW(first, i) ((first) + (ITEM + (i)*GROUP) / TILE_BLOCKS)
#ifdef BATCHED
#define FETCH_W(first)                                                     \
  LOAD_QUADS(next_w, W_LOADS, kF32, IN(uchar, weights),                    \
             right_matrix + W_ROW(first, i) * right.row_stride, block * 4, \
             W_ROW(first, i) < inputs ? p.outputs : 0, &right)
#else
#define FETCH_W(first)                                                                      \
  EACH(i, W_LOADS) {                                                                        \
    const uint row = W_ROW(first, i);                                                       \
    const bool is_real = row < inputs && block < blocks;                                    \
    next_w[i] = is_real ? WEIGHTS_AT(WEIGHT_TYPE, IN(uchar, weights), row * blocks + block) \
                        : SPLAT(Number4, 0);                                                \
  }
#endif

#ifdef BATCHED
#define MORE_PARAMETERS struct Matrices left, struct Matrices right,
// A row past the end repeats the last.
#define X_ROW(i) (min(first_pixel + (ITEM + (i)*GROUP) / QUADS, end_pixel - 1) - first_of_filter)
#define FETCH_X(first)                                                                      \
  LOAD_QUADS(next_x, X_LOADS, kF32, IN(uchar, x), left_matrix + X_ROW(i) * left.row_stride, \
             (first) + ITEM % QUADS * 4, inputs, &left)
#elif defined INNER_FUNCTION
#define MORE_PARAMETERS struct Product inner, INPUT(inner_weights), EPILOGUE(inner_epilogue),
// A quad past the end computes the last one again, and gives zero.
#define FETCH_X(first)                                                                           \
  const uint channel = (first) + ITEM % QUADS * 4;                                               \
  const struct Block taps = BLOCK_AT(inner_epilogue, min(channel, inputs - 4), 4);               \
  EACH(i, X_LOADS) {                                                                             \
    const Number4 sum =                                                                          \
        depthwise_sum(IN(uchar, x), IN(uchar, inner_weights), origins[i], taps.channel, &inner); \
    const Number4 value = finished(sum, &taps, &inner_epilogue, false, sum, INNER_FUNCTION);     \
    next_x[i] = channel < inputs ? LESS_ZERO(value, p.input_zero) : SPLAT(Number4, 0);           \
  }
#else
#define MORE_PARAMETERS
#define FETCH_X(first)                                                           \
  EACH(i, X_LOADS) next_x[i] = load_quad(IN(uchar, x), origins[i], cursors, &p); \
  EACH(i, CURSORS) cursors[i] = moved(cursors[i], advance, &p);
#endif

// `x` and `w` point at this item's first pixel and block, in its slice.
void add_round(Number4 sums[PIXELS][BLOCKS], LOCAL const Number4* x, LOCAL const Number4* w) {
  EACH(q, STEP) {
    Number4 weights[4][BLOCKS];
    EACH(k, 4) EACH(b, BLOCKS) weights[k][b] = w[(q * 4 + k) * TILE_BLOCKS + b * COLUMNS];
    EACH(i, PIXELS) {
      const Number4 v = x[i * LINES * X_PITCH + q];
      EACH(b, BLOCKS) {
        sums[i][b] = multiply_add(SPLAT(Number4, v.x), weights[0][b], sums[i][b]);
        sums[i][b] = multiply_add(SPLAT(Number4, v.y), weights[1][b], sums[i][b]);
        sums[i][b] = multiply_add(SPLAT(Number4, v.z), weights[2][b], sums[i][b]);
        sums[i][b] = multiply_add(SPLAT(Number4, v.w), weights[3][b], sums[i][b]);
      }
    }
  }
}

// `parts` is absent unless there are several, of so many rounds each.
KERNEL tiled(struct Product p, uint rounds, INPUT(x), INPUT(weights), OUTPUT(parts),
             MORE_PARAMETERS EPILOGUE_PARAMETERS) {
  SPECIALIZE(p);
  BEGIN();
#ifdef INNER_FUNCTION
#ifdef INNER_SHAPE
  ASSIGN(struct Product, inner, INNER_SHAPE);
#endif
  const struct Product* window = &inner;
#else
  const struct Product* window = &p;
#endif
  LOCAL_ARRAY Number4 shared[OPERAND_VECTORS > SLICES * TILE ? OPERAND_VECTORS : SLICES * TILE];
  const uint blocks = (p.outputs + 3u) / 4;
  const uint across = (blocks + TILE_BLOCKS - 1) / TILE_BLOCKS;
#ifdef BATCHED
  const uint filter_pixels = p.width.output, filters = p.pixels / filter_pixels;
#else
  const uint filter_pixels = p.pixels, filters = 1;
#endif
  const uint down = (filter_pixels + (TILE_PIXELS - 1u)) / TILE_PIXELS;
  const uint filter = GROUP_INDEX / across / down % filters;
  const uint first_of_filter = filter * filter_pixels, end_pixel = first_of_filter + filter_pixels;
  const uint first_pixel = first_of_filter + GROUP_INDEX / across % down * TILE_PIXELS;
  const uint block = GROUP_INDEX % across * TILE_BLOCKS + ITEM % TILE_BLOCKS;
  const uint part = GROUP_INDEX / across / down / filters;
  const uint inputs = p.height.size * p.width.size * p.depth;
  const uint begin = part * rounds * ROUND;
  const uint end = min(inputs, begin + rounds * ROUND);

#ifdef BATCHED
  const uint left_matrix = start_of(&left, filter), right_matrix = start_of(&right, filter);
#else
  struct Origin origins[X_LOADS];
  struct Cursor cursors[CURSORS];
  EACH(i, X_LOADS) origins[i] = origin_of(first_pixel + (ITEM + i * GROUP) / QUADS, window);
  EACH(i, CURSORS) cursors[i] = cursor_at(begin + ITEM % QUADS * 4 + i, &p);
  const struct Cursor advance = cursor_at(ROUND, &p);
#endif

  const uint column = ITEM % COLUMNS;
  const uint line = ITEM / COLUMNS % LINES;
  const uint slice = ITEM / (COLUMNS * LINES);
  Number4 sums[PIXELS][BLOCKS];
  EACH(i, PIXELS) EACH(b, BLOCKS) sums[i][b] = 0;

  Number4 next_x[X_LOADS];
  Number4 next_w[W_LOADS];
#define FETCH(first) FETCH_W(first) FETCH_X(first)
  FETCH(begin)
  for (uint first = begin; first < end; first += ROUND) {
    EACH(i, X_LOADS) shared[(ITEM + i * GROUP) / QUADS * X_PITCH + ITEM % QUADS] = next_x[i];
    EACH(i, W_LOADS) shared[X_VECTORS + ITEM + i * GROUP] = next_w[i];
    BARRIER();
    if (first + ROUND < end) {
      FETCH(first + ROUND)
    }
    add_round(sums, shared + line * X_PITCH + slice * STEP,
              shared + X_VECTORS + slice * STEP * 4 * TILE_BLOCKS + column);
    BARRIER();
  }

  EACH(i, PIXELS) EACH(b, BLOCKS) {
    shared[slice * TILE + (line + i * LINES) * TILE_BLOCKS + column + b * COLUMNS] = sums[i][b];
  }
  BARRIER();
  if (block >= blocks) return;
  const struct Block channels = BLOCK_AT(epilogue, block * 4, p.outputs - block * 4);
  for (uint i = ITEM; i < TILE && first_pixel + i / TILE_BLOCKS < end_pixel; i += GROUP) {
    const uint pixel = first_pixel + i / TILE_BLOCKS;
    Number4 sum = shared[i];
    EACH(other, SLICES - 1) sum = plus(sum, shared[i + (other + 1) * TILE]);
    if (HAS(parts)) {
      OUT(Number4, parts)[(part * p.pixels + pixel) * blocks + block] = sum;
    } else {
      FINISH(sum, pixel, channels);
    }
  }
}

// An item makes one block of one pixel.
KERNEL join_parts(struct Product p, uint count, INPUT(parts), EPILOGUE_PARAMETERS) {
  SPECIALIZE(p);
  BEGIN();
  const uint blocks = (p.outputs + 3u) / 4;
  const uint index = GLOBAL_INDEX;
  if (index >= p.pixels * blocks) return;
  Number4 sum = 0;
#pragma unroll 4
  for (uint part = 0; part < count; ++part) {
    sum = plus(sum, IN(Number4, parts)[part * p.pixels * blocks + index]);
  }
  const struct Block channels =
      BLOCK_AT(epilogue, index % blocks * 4, p.outputs - index % blocks * 4);
  FINISH(sum, index / blocks, channels);
}
