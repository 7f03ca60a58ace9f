// Where a pixel's window lies, and its depthwise sum. The host may define:
//
//   SIDE   of a square depthwise window. All its loads then start before the first is needed.

#ifdef SIDE
#define EACH_TAP(tap, axis) _Pragma("unroll") for (int tap = 0; tap < SIDE; ++tap)
#else
#define EACH_TAP(tap, axis) for (int tap = 0; tap < (axis).size; ++tap)
#endif

struct Origin {
  int image_row;
  int top;
  int left;
};

// A pixel past the end repeats the last.
struct Origin origin_of(uint pixel, const struct Product* p) {
  pixel = min(pixel, (uint)p->pixels - 1);
  const uint line = pixel / p->width.output;
  const struct Origin origin = {(int)(line / p->height.output) * p->height.input,
                                first_source(p->height, line % p->height.output),
                                first_source(p->width, pixel % p->width.output)};
  return origin;
}

// The input pixel that a tap reads; negative in the padding.
int pixel_at(struct Origin origin, int row, int column, const struct Product* p) {
  const int r = origin.top + row * p->height.dilation;
  const int c = origin.left + column * p->width.dilation;
  const bool is_real = is_inside(p->height, r) && is_inside(p->width, c);
  return is_real ? (origin.image_row + r) * p->width.input + c : -1;
}

// A block that is not yet widened, so that a condition around its load holds nothing else.
#if HAS_NARROW_X && ALIGNED_INPUT
typedef ulong Loaded;
#define LOADED(from, count) (*(GLOBAL const ulong*)(from))
#define AS_NUMBERS(loaded) widened4(X_TYPE, loaded)
#else
typedef Number4 Loaded;
#define LOADED(from, count) load_block(X_TYPE, from, 0, count, ALIGNED_INPUT)
#define AS_NUMBERS(loaded) (loaded)
#endif

// Its float weights are few, and stay float32.
Number4 depthwise_sum(GLOBAL const uchar* x, GLOBAL const uchar* weights, struct Origin origin,
                      int channel, const struct Product* p) {
  const long pixel_bytes = (long)p->outputs * SIZE_OF(X_TYPE);
  const size_t tap_bytes = (p->outputs + 3u) / 4 * (size_t)(QUANTIZED ? 8 : 16);
  x += ((long)(origin.image_row + origin.top) * p->width.input + origin.left) * pixel_bytes +
       (long)channel * SIZE_OF(X_TYPE);
  weights += (size_t)channel * (QUANTIZED ? 2 : 4);
  Number4 sum = 0;
  EACH_TAP(row, p->height) {
    const bool has_row = is_inside(p->height, origin.top + row * p->height.dilation);
    GLOBAL const uchar* line = x + (long)row * p->height.dilation * p->width.input * pixel_bytes;
    EACH_TAP(column, p->width) {
      const int across = column * p->width.dilation;
      const bool is_real = has_row && is_inside(p->width, origin.left + across);
      Loaded block = 0;
      if (is_real) block = LOADED(line + across * pixel_bytes, p->outputs - channel);
      const Number4 next = multiply_add(LESS_ZERO(AS_NUMBERS(block), p->input_zero),
                                        WEIGHTS_AT(kF32, weights, 0), sum);
      sum = is_real ? next : sum;
      weights += tap_bytes;
    }
  }
  return sum;
}
