// A depthwise convolution with a square window of SIDE, constant weights and no dilation. An item
// makes one channel of STRIP pixels in a row. It has its weights before the layer before has ended,
// and then asks for all its inputs at once. The host also defines:
//
//   STRIDE   along the row

#define SPAN ((STRIP - 1) * STRIDE + SIDE)

#if QUANTIZED
#define WEIGHT_AT(index) IN(short, weights)[index]
#else
#define WEIGHT_AT(index) IN(float, weights)[index]
#endif

// An element is widened only once it is needed, so that nothing waits between two loads.
#if HAS_NARROW_X
typedef ushort Stored;
typedef uint Fetched;
#define NUMBER_OF(stored) widened(X_TYPE, held(stored))
#else
typedef Element Stored;
typedef Number Fetched;
#define NUMBER_OF(stored) NUMBER(stored, p.input_zero)
#endif

KERNEL strips(struct Product p, INPUT(x), INPUT(weights), EPILOGUE_PARAMETERS) {
  SPECIALIZE(p);
  const uint strips_in_row = (p.width.output + (STRIP - 1u)) / STRIP;
  const uint channel = GLOBAL_INDEX % p.outputs, strip = GLOBAL_INDEX / p.outputs;
  const uint column = strip % strips_in_row * STRIP;
  const uint pixel = strip / strips_in_row * p.width.output + column;
  const struct Origin origin = origin_of(pixel, &p);
  const struct Block block = BLOCK_AT(epilogue, channel, 1);
  Number filter[SIDE][SIDE];
  EACH(i, SIDE)
  EACH(j, SIDE) filter[i][j] = WEIGHT_AT((i * SIDE + j) * ((p.outputs + 3) & ~3) + channel);
  const long corner = (long)(origin.image_row + origin.top) * p.width.input + origin.left;
  GLOBAL const Stored* first = IN(Stored, x) + corner * p.outputs + channel;
  BEGIN();

  Fetched inputs[SIDE][SPAN];
  EACH(i, SIDE) {
    GLOBAL const Stored* line = first + (long)i * p.width.input * p.outputs;
    EACH(j, SPAN) {
      const bool is_real =
          is_inside(p.height, origin.top + i) & is_inside(p.width, origin.left + j);
      inputs[i][j] = is_real ? (Fetched)line[j * p.outputs] : (Fetched)p.input_zero;
    }
  }
  WARP_BARRIER();  // which the compiler moves no load past

  Number4 sums[STRIP] = {};
  EACH(i, SIDE) EACH(j, SIDE) EACH(k, STRIP) {
    const Number input = NUMBER_OF(inputs[i][k * STRIDE + j]);
    sums[k] = multiply_add(SPLAT(Number4, input), SPLAT(Number4, filter[i][j]), sums[k]);
  }
  EACH(k, STRIP) {
    if (pixel < p.pixels && column + k < p.width.output) FINISH(sums[k], pixel + k, block);
  }
}
