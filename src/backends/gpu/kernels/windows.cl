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

// Its float weights are few, and stay float32.
Number4 depthwise_sum(GLOBAL const uchar* x, GLOBAL const uchar* weights, struct Origin origin,
                      int channel, const struct Product* p) {
  Number4 sum = 0;
  uint tap = channel / 4;
  EACH_TAP(row, p->height) {
    EACH_TAP(column, p->width) {
      const int pixel = pixel_at(origin, row, column, p);
      Number4 block = 0;
      if (pixel >= 0) {
        block = load_block(X_TYPE, x, pixel * p->outputs + channel, p->outputs - channel,
                           ALIGNED_INPUT);
      }
      const Number4 next =
          multiply_add(LESS_ZERO(block, p->input_zero), WEIGHTS_AT(kF32, weights, tap), sum);
      sum = pixel >= 0 ? next : sum;
      tap += (p->outputs + 3u) / 4;
    }
  }
  return sum;
}
