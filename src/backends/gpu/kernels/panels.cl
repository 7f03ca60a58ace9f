// Products and look-ups on weights that stay in the panels of backends/panel_format.h. Neighbouring
// items take neighbouring lanes, so they read whole vectors. The host defines:
//
//   PANEL_LANES   the channels in a panel
//   BITS, STEP    of a code, and how many inputs a step has
//   LEVELS        (optional) the 16 levels that the codes stand for
//   ROWS          how many rows of a product a team takes
//   ALIGNED_INPUT 1 if the input's rows are whole steps, on multiples of a vector's size
//   PANELS        (optional) the fields of the one Panels that this program is for

#define WORDS (STEP / 4)
#define LOW_BITS (BITS == 5 || BITS == 6 ? 4 : BITS)

// One channel's part of one step.
struct Step {
  GLOBAL const uint* codes;  // its lane of the first vector
  float scale;
  float offset;
  int zero_point;
};

struct Step step_at(GLOBAL const uchar* panels, const struct Panels* p, uint channel, uint step) {
  const uint lane = channel % PANEL_LANES;
  const uint step_bytes = p->part_bytes + STEP * BITS / 8;
  const uint group = step / p->group_steps;
  GLOBAL const uchar* head =
      panels + (size_t)(channel / PANEL_LANES) * p->bytes * PANEL_LANES +
      (size_t)group * (p->group_bytes + p->group_steps * step_bytes) * PANEL_LANES;
  GLOBAL const uchar* parts =
      head + (size_t)(p->group_bytes + step % p->group_steps * step_bytes) * PANEL_LANES;
  struct Step it;
  it.codes = (GLOBAL const uint*)(parts + p->part_bytes * PANEL_LANES) + lane;
  it.scale = load_as_float(p->scale_type, head, lane);
  it.offset = p->has_offsets ? load_as_float(p->scale_type, head, PANEL_LANES + lane) : 0;
  it.zero_point =
      p->zero_point >= 0 ? p->zero_point : head[(p->group_bytes - 1) * PANEL_LANES + lane];
  if (p->part_bytes > 0) it.scale *= (char)parts[lane];
  if (p->part_bytes > 1) it.offset *= parts[PANEL_LANES + lane];
  return it;
}

uint field_at(GLOBAL const uint* plane, int word, int bits) {
  const int vectors = WORDS * bits / 8;
  return plane[word % vectors * PANEL_LANES] >> word / vectors * bits &
         ((1u << bits) - 1) * 0x01010101u;
}

// The real values for four inputs.
float4 weights_at(const struct Step* step, const struct Panels* p, int word) {
  uint codes = field_at(step->codes, word, LOW_BITS);
#if BITS != LOW_BITS
  codes |= field_at(step->codes + WORDS / 2 * PANEL_LANES, word, BITS - 4) << 4;
#endif
  int4 levels = convert_int4(as_uchar4(codes));
#ifdef LEVELS
  const uchar table[] = {LEVELS};
  levels = VECTOR(int4, table[levels.x], table[levels.y], table[levels.z], table[levels.w]);
#endif
  // A byte that is added to the bits of 2 ** 23 is that much more, and costs no conversion.
  const float4 scaled =
      (as_float4(levels + 0x4b000000) - (0x1p23f + step->zero_point)) * step->scale;
  return p->has_offsets ? scaled + step->offset : scaled;
}

// Four elements from `first` on, with zeros beyond the row.
float4 inputs_at(GLOBAL const float* row, uint first, uint length) {
  if (ALIGNED_INPUT) return *(GLOBAL const float4*)(row + first);
  if (first + 4 <= length) return vload4(0, row + first);
  float lanes[4];
  EACH(i, 4) lanes[i] = first + i < length ? row[first + i] : 0;
  return VECTOR(float4, lanes[0], lanes[1], lanes[2], lanes[3]);
}

// A team makes one channel of some rows, and its members share out the steps. The input is never
// rounded.
KERNEL panel_product(uint count, uint all_rows, INPUT(x), INPUT(panels), struct Panels p,
                     EPILOGUE_PARAMETERS) {
#ifdef PANELS
  ASSIGN(struct Panels, p, PANELS);
#endif
  LOCAL_ARRAY float shares[GROUP];
  const uint index = min(TEAM_INDEX, count - 1);
  const uint channel = index % p.channels, first_row = index / p.channels * ROWS;
  // Each team asks the cache for its share of the panel.
  GLOBAL const uchar* share = IN(uchar, panels) + (size_t)channel * p.bytes;
  for (uint at = 128 * MEMBER; first_row == 0 && at < p.bytes; at += 128 * TEAM)
    PREFETCH(share + at);
  BEGIN();

  float4 sums[ROWS];
  EACH(r, ROWS) sums[r] = SPLAT(float4, 0);
#if ROWS == 1
#pragma unroll 2
#endif
  for (uint step = MEMBER; step * STEP < p.inputs; step += TEAM) {
    const struct Step it = step_at(IN(uchar, panels), &p, channel, step);
    EACH(word, WORDS) {
      const float4 weights = weights_at(&it, &p, word);
      EACH(r, ROWS) {
        GLOBAL const float* row = IN(float, x) + min(first_row + r, all_rows - 1) * p.inputs;
        sums[r] = MULTIPLY_ADD(inputs_at(row, step * STEP + 4 * word, p.inputs), weights, sums[r]);
      }
    }
  }
  float totals[ROWS];
  EACH(r, ROWS) totals[r] = (sums[r].x + sums[r].y) + (sums[r].z + sums[r].w);
#if TEAM > 1
  for (int r = 0; r < ROWS; ++r) {
    shares[ITEM] = totals[r];
    BARRIER();
    for (int other = 1; MEMBER == 0 && other < TEAM; ++other) totals[r] += shares[TEAMMATE(other)];
    BARRIER();
  }
#endif
  if (MEMBER != 0 || TEAM_INDEX >= count) return;
  const struct Block block = BLOCK_AT(epilogue, (int)channel, 1);
  for (uint r = 0; r < ROWS && first_row + r < all_rows; ++r)
    FINISH(SPLAT(float4, totals[r]), first_row + r, block);
}

// An item makes one element. An index that is out of range sets the error flag.
KERNEL panel_rows(uint count, INPUT(panels), struct Panels p, int index_type, INPUT(indices),
                  int wraps, OUTPUT(error_flag), int failure, OUTPUT(y), struct Rows rows) {
  BEGIN();
  if (GLOBAL_INDEX >= count) return;
  long row = load_as_long(index_type, IN(uchar, indices), GLOBAL_INDEX / p.inputs);
  if (row < 0 && wraps) row += p.channels;
  if (row < 0 || row >= p.channels) {
    report(OUT(int, error_flag), failure);
    return;
  }
  const uint input = GLOBAL_INDEX % p.inputs;
  const struct Step it = step_at(IN(uchar, panels), &p, (uint)row, input / STEP);
  const float4 four = weights_at(&it, &p, input % STEP / 4);
  OUT(float, y)
  [place(GLOBAL_INDEX, rows)] =
      input % 4 < 2 ? (input % 2 ? four.y : four.x) : (input % 2 ? four.w : four.z);
}
