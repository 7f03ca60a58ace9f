// A convolution of one group as a matrix product, on a device with warps. The input and the weights
// are both rows of 16-byte chunks along the sum, and the weights and the bias are constants.
//
// A work-group makes a tile of pixels by channels. In each round it multiplies eight chunks of
// every row, while those of the next few rounds are on their way to local memory. The first weights
// are fetched while the layer before is still running. The host defines:
//
//   DOWN, ACROSS     what one warp sums: so many times 16 pixels, by so many times 16 channels
//   LINES, COLUMNS   how many warps lie along the tile's pixels and channels
//   SLICES           so many such sets of warps take turns at the rounds, each at its own pace
//   PARTS            so many work-groups form a cluster, and share out the rounds of one tile
//   STAGES           how many rounds a slice has room for
//   MATRIX_UNITS     1 to multiply on those, or 0 for true float32
//   POINTWISE        1 if each pixel reads just the pixel of its own index
//   WEIGHT_ZERO      the zero point of quantized weights
//
// Slices and parts are added in order, so the bits are the same in every run.

#define TILE_PIXELS (16 * DOWN * LINES)
#define TILE_CHANNELS (16 * ACROSS * COLUMNS)
#define SLICE_ITEMS (32 * LINES * COLUMNS)
#define ROWS_AT_ONCE (SLICE_ITEMS / 8)
#define X_LOADS (TILE_PIXELS / ROWS_AT_ONCE)
#define W_LOADS (TILE_CHANNELS / ROWS_AT_ONCE)
#define STAGE (8 * (TILE_PIXELS + TILE_CHANNELS))  // vectors, for one slice

#define CHUNK (16 / SIZE_OF(X_TYPE))  // inputs
// Beside float32 inputs, 16-bit weights fill only the first half of their rows.
#define CHUNKS_PER_WEIGHT_CHUNK (SIZE_OF(X_TYPE) / SIZE_OF(WEIGHT_TYPE))

// Where a row's chunk lies. Eight rows have their chunks of one number in eight different banks.
#define SWIZZLED(row, chunk) (8 * (row) + ((chunk) ^ (row) % 8))

// A barrier whose index is no constant would take all that a compute unit has.
void slice_barrier(uint slice) {
  if (SLICE_ITEMS == 32) WARP_BARRIER();
  EACH(i, SLICE_ITEMS == 32 ? 0 : SLICES) {
    if (SLICES == 1 || slice == i) SUBGROUP_BARRIER(i, SLICE_ITEMS);
  }
}

// ---- Loading ----

// An item brings the same chunk of every ROWS_AT_ONCE'th row.
struct Loader {
  uint row;
  uint column;
  uint chunks;    // in a row of the input
  bool has_tail;  // if some rounds reach beyond those
  // From its first row on. The rest become zeros: as copies of one row, they would queue for it.
  int real_pixels;
  int real_channels;
  struct Origin origins[X_LOADS];
  GLOBAL const uchar* pixels[X_LOADS];  // where each one's window starts
  GLOBAL const uint4* channels[W_LOADS];
};

struct Loader loader_for(GLOBAL const uchar* x, uint first_pixel, GLOBAL const uint4* weights,
                         uint first_channel, const struct Product* p) {
  struct Loader it;
  const uint depth = p->depth / CHUNK;
  it.row = ITEM % SLICE_ITEMS / 8;
  it.column = ITEM % 8;
  it.chunks = POINTWISE ? depth : p->height.size * p->width.size * depth;
  it.has_tail = it.chunks % (8 * SLICES * PARTS) != 0;
  it.real_pixels = p->pixels - (int)(first_pixel + it.row);
  it.real_channels =
      p->outputs % TILE_CHANNELS == 0 ? TILE_CHANNELS : p->outputs - (int)(first_channel + it.row);
  EACH(i, X_LOADS) {
    const uint pixel = first_pixel + it.row + i * ROWS_AT_ONCE;
    const struct Origin at = it.origins[i] = origin_of(pixel, p);
    const long corner =
        POINTWISE ? pixel : (long)(at.image_row + at.top) * p->width.input + at.left;
    it.pixels[i] = held(x + corner * depth * 16);
  }
  EACH(i, W_LOADS) {
    const uint channel = first_channel + it.row + i * ROWS_AT_ONCE;
    it.channels[i] = held(weights + channel * (it.chunks / CHUNKS_PER_WEIGHT_CHUNK));
  }
  return it;
}

// Rows that are eight apart are swizzled alike, so most of an address is a constant.
LOCAL uint4* place_in(LOCAL uint4* rows, int i, const struct Loader* it) {
  return rows + SWIZZLED(it->row + i * ROWS_AT_ONCE % 8, it->column) + i * ROWS_AT_ONCE / 8 * 64;
}

// Both bring the round that starts at chunk `first` of the input's rows.
void load_weights(LOCAL uint4* stage, uint first, const struct Loader* it) {
  if (it->column >= 8 / CHUNKS_PER_WEIGHT_CHUNK) return;
  const uint chunk = first / CHUNKS_PER_WEIGHT_CHUNK + it->column;
  const bool is_real = !it->has_tail || chunk < it->chunks / CHUNKS_PER_WEIGHT_CHUNK;
  EACH(i, W_LOADS) {
    start_copy(place_in(stage + 8 * TILE_PIXELS, i, it), it->channels[i] + chunk,
               is_real & i * ROWS_AT_ONCE < it->real_channels);
  }
}

void load_inputs(LOCAL uint4* stage, uint first, const struct Loader* it, const struct Product* p) {
  const uint chunk = first + it->column, depth = p->depth / CHUNK;
  const uint tap = POINTWISE ? 0 : chunk / depth;
  const uint down = tap / p->width.size * p->height.dilation;
  const uint across = tap % p->width.size * p->width.dilation;
  const size_t offset =
      POINTWISE ? chunk : chunk % depth + ((size_t)down * p->width.input + across) * depth;
  EACH(i, X_LOADS) {
    const bool is_real = (!it->has_tail || chunk < it->chunks) &
                         i * ROWS_AT_ONCE < it->real_pixels &
                         (POINTWISE || is_inside(p->height, it->origins[i].top + down) &
                                           is_inside(p->width, it->origins[i].left + across));
    if (QUANTIZED && !is_real) {
      *place_in(stage, i, it) = SPLAT(uint4, (uchar)p->input_zero * 0x01010101u);
    } else {
      start_input_copy(place_in(stage, i, it), it->pixels[i] + 16 * offset, is_real);
    }
  }
}

// ---- Multiplying ----

struct Sums {
  Number4 of[DOWN][2 * ACROSS];
#if QUANTIZED
  Number4 inputs[DOWN];  // of each row, for the other side's zero point
  Number4 weights[2 * ACROSS];
#endif
};

#if MATRIX_UNITS
#define OWN_ROW SUM_ROW
#define OWN_COLUMN SUM_COLUMN

struct Fragments {
  uint4 x[DOWN];
  uint4 w[ACROSS];
};

uint4 fragment_at(LOCAL const uint4* rows, uint row, uint chunk) {
  const uint4 fragment = load_fragment(rows + SWIZZLED(row, chunk));
  return X_TYPE == kF32 ? fragment_as_tf32(fragment) : fragment;
}

// `x` and `w` point at the warp's first rows. A step is two chunks.
struct Fragments fragments_of(LOCAL const uint4* x, LOCAL const uint4* w, int step) {
  struct Fragments it;
  EACH(i, DOWN) it.x[i] = fragment_at(x + 128 * i, LEFT_ROW, 2 * step + LEFT_CHUNK);
  EACH(j, ACROSS) it.w[j] = fragment_at(w + 128 * j, RIGHT_ROW, 2 * step + RIGHT_CHUNK);
  return it;
}

void add_step(struct Sums* sums, const struct Fragments* it, int input_zero) {
  EACH(j, 2 * ACROSS) {
    const uint4 w = it->w[j / 2];
    const uint b0 = j % 2 ? w.z : w.x, b1 = j % 2 ? w.w : w.y;
    EACH(i, DOWN) multiply_fragments(X_TYPE, &sums->of[i][j], it->x[i], b0, b1);
#if QUANTIZED
    const uint ones = 0x01010101;
    if (input_zero != 0) multiply_fragments(kI8, &sums->weights[j], SPLAT(uint4, ones), b0, b1);
    if (WEIGHT_ZERO == 0 || j > 0) continue;
    EACH(i, DOWN) multiply_fragments(kI8, &sums->inputs[i], it->x[i], ones, ones);
#endif
  }
}

void add_round(struct Sums* sums, LOCAL const uint4* x, LOCAL const uint4* w, int input_zero) {
  struct Fragments steps[4];
  steps[0] = fragments_of(x, w, 0);
  EACH(step, 4) {
    if (step < 3) steps[step + 1] = fragments_of(x, w, step + 1);
    add_step(sums, &steps[step], input_zero);
  }
}
#else
// Each pair of lanes shares its rows or its columns with a neighbour, which halves a load's cost.
#define OWN_ROW (LANE / 8 * 2 + LANE / 2 % 2)
#define OWN_COLUMN (LANE / 4 % 2 * 4 + LANE % 2 * 2)

// Of the row that is `further` down, by a multiple of eight.
float4 weights_at(LOCAL const uint4* rows, uint row, int further, uint quad) {
  LOCAL const uint4* chunk = rows + SWIZZLED(row, quad / CHUNKS_PER_WEIGHT_CHUNK);
  if (WEIGHT_TYPE == kF32) return as_float4(chunk[8 * further]);
  return widened4(WEIGHT_TYPE, ((LOCAL const ulong*)(chunk + 8 * further))[quad % 2]);
}

#define ADD_INPUT(k)                                                                              \
  EACH(i, DOWN) EACH(j, 2 * ACROSS) {                                                             \
    sums->of[i][j] =                                                                              \
        multiply_add(VECTOR(float4, a[i][0].k, a[i][0].k, a[i][1].k, a[i][1].k),                  \
                     VECTOR(float4, b[j][0].k, b[j][1].k, b[j][0].k, b[j][1].k), sums->of[i][j]); \
  }

void add_round(struct Sums* sums, LOCAL const uint4* x, LOCAL const uint4* w, int input_zero) {
#if DOWN * ACROSS > 4
#pragma unroll 2
#else
#pragma unroll
#endif
  for (uint quad = 0; quad < 8; ++quad) {
    float4 a[DOWN][2], b[2 * ACROSS][2];
    EACH(i, DOWN) EACH(r, 2) a[i][r] = as_float4((x + SWIZZLED(OWN_ROW, quad))[64 * (2 * i + r)]);
    EACH(j, 2 * ACROSS) EACH(c, 2) b[j][c] = weights_at(w, OWN_COLUMN + c, 8 * j, quad);
    ADD_INPUT(x) ADD_INPUT(y) ADD_INPUT(z) ADD_INPUT(w)
  }
}
#endif

// The sum of (x - input zero) * (w - weight zero) over so many terms, from those of x * w, x and w.
Number4 sum_at(const struct Sums* sums, int i, int j, int input_zero, uint terms) {
#if QUANTIZED
  return as_int4(as_uint4(sums->of[i][j]) - as_uint4(sums->inputs[i]) * (uint)WEIGHT_ZERO -
                 as_uint4(sums->weights[j]) * (uint)input_zero +
                 terms * (uint)(input_zero * WEIGHT_ZERO));
#else
  return sums->of[i][j];
#endif
}

// ---- Finishing, for which the sums go through local memory ----

#define TILE_BLOCKS (TILE_CHANNELS / 4)
#define PITCH (TILE_BLOCKS + 2)
#define PART_PIXELS (TILE_PIXELS / PARTS)
#define PIXELS_AT_ONCE (GROUP / TILE_BLOCKS)
#define TURNS ((PART_PIXELS + PIXELS_AT_ONCE - 1) / PIXELS_AT_ONCE)

Number4 total_at(uint pixel, uint block) {
  Number4 total = 0;
  EACH(part, PARTS) EACH(slice, SLICES) {
    LOCAL const uint4* at = LOCAL_POOL + (slice * TILE_PIXELS + pixel) * PITCH + block;
#if PARTS > 1
    const uint4 share = load_from_block(at, part);
#else
    const uint4 share = *at;
#endif
    total = part + slice == 0 ? AS_NUMBER4(share) : plus(total, AS_NUMBER4(share));
  }
  return total;
}

#if PARTS > 1
#define TILE_KERNEL CLUSTER_KERNEL(PARTS)
#define TILE_BARRIER CLUSTER_BARRIER
#else
#define TILE_KERNEL KERNEL
#define TILE_BARRIER BARRIER
#endif

TILE_KERNEL pipelined(struct Product p, INPUT(x), INPUT(weights), EPILOGUE_PARAMETERS) {
  SPECIALIZE(p);
  const uint across = (p.outputs + (TILE_CHANNELS - 1u)) / TILE_CHANNELS;
  const uint part = GROUP_INDEX % PARTS, tile = GROUP_INDEX / PARTS;
  const uint first_pixel = tile / across * TILE_PIXELS,
             first_channel = tile % across * TILE_CHANNELS;
  const uint slice = ITEM / SLICE_ITEMS;
  const uint warp_pixel = WARP / COLUMNS % LINES * 16 * DOWN;
  const uint warp_channel = WARP % COLUMNS * 16 * ACROSS;

  const struct Loader loader =
      loader_for(IN(uchar, x), first_pixel, IN(uint4, weights), first_channel, &p);
  const uint rounds = (loader.chunks + (8 * SLICES * PARTS - 1)) / (8 * SLICES * PARTS);
#define FIRST_CHUNK(round) (8 * ((part * rounds + (round)) * SLICES + slice))
  LOCAL uint4* const stages = LOCAL_POOL + slice * STAGE;
#define STAGE_AT(index) (stages + (index)*SLICES * STAGE)

  EACH_IN_TURN(round, min(rounds, STAGES - 1u))
  load_weights(STAGE_AT(round), FIRST_CHUNK(round), &loader);
  const uint own_channel = first_channel + ITEM % TILE_BLOCKS * 4;
  const uint real_channel = own_channel < p.outputs ? own_channel : 0;
  const struct Block block = BLOCK_AT(epilogue, real_channel, p.outputs - real_channel);

  BEGIN();
  EACH_IN_TURN(round, STAGES - 1) {
    if (round < rounds) load_inputs(STAGE_AT(round), FIRST_CHUNK(round), &loader, &p);
    END_BATCH();
  }
  struct Sums sums = {};
  LOCAL uint4 *full = stages, *spent = STAGE_AT(STAGES - 1);
  EACH_IN_TURN(round, rounds) {
    WAIT_FOR_BATCHES(STAGES - 2);
    slice_barrier(slice);
    if (round + STAGES - 1 < rounds) {
      load_inputs(spent, FIRST_CHUNK(round + STAGES - 1), &loader, &p);
      load_weights(spent, FIRST_CHUNK(round + STAGES - 1), &loader);
    }
    END_BATCH();
    add_round(&sums, full + 8 * warp_pixel, full + 8 * (TILE_PIXELS + warp_channel), p.input_zero);
    spent = full;
    full = full == STAGE_AT(STAGES - 1) ? stages : full + SLICES * STAGE;
  }

  // An item finishes one block of every PIXELS_AT_ONCE'th pixel in its part's share of the tile.
  const uint own_pixel = part * PART_PIXELS + ITEM / TILE_BLOCKS;
  const bool finishes = own_channel < p.outputs && ITEM < PIXELS_AT_ONCE * TILE_BLOCKS;
  const uint end = finishes ? min((part + 1) * PART_PIXELS, p.pixels - first_pixel) : 0;
#define PIXEL(turn) (own_pixel + (turn)*PIXELS_AT_ONCE)
#if FUNCTION < 0
  Number4 residuals[TURNS];
  // With no condition between them, the loads are all in flight together.
  EACH(i, TURNS) residuals[i] = RESIDUAL_AT(min(first_pixel + PIXEL(i), p.pixels - 1u), block);
#define EACH_TURN(i) EACH(i, TURNS)
#define RESIDUAL_OF(i) residuals[i]
#else
#define EACH_TURN(i) _Pragma("unroll 2") for (uint i = 0; i < TURNS; ++i)
#define RESIDUAL_OF(i) RESIDUAL_AT(first_pixel + PIXEL(i), block)
#endif

  BARRIER();
  LOCAL Number* own =
      (LOCAL Number*)(LOCAL_POOL + (slice * TILE_PIXELS + warp_pixel + OWN_ROW) * PITCH) +
      warp_channel + OWN_COLUMN;
  EACH(i, DOWN) EACH(j, 2 * ACROSS) {
    const Number4 sum = sum_at(&sums, i, j, p.input_zero, 128 * rounds);
    store_pair(own + 4 * PITCH * (16 * i) + 8 * j, sum.x, sum.y);
    store_pair(own + 4 * PITCH * (16 * i + 8) + 8 * j, sum.z, sum.w);
  }
  TILE_BARRIER();
  EACH_TURN(i) {
    if (PIXEL(i) >= end) continue;
    FINISH_WITH(RESIDUAL_OF(i), total_at(PIXEL(i), ITEM % TILE_BLOCKS), first_pixel + PIXEL(i),
                block);
  }
  if (PARTS > 1) TILE_BARRIER();  // the others may still be reading this one's sums
}
