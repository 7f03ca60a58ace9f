// Depthwise convolutions. An item makes four channels of one pixel.

// With a square window whose SIDE is defined, all loads start before the first is needed.
#ifdef SIDE
#define EACH_TAP(tap, axis) _Pragma("unroll") for (int tap = 0; tap < SIDE; ++tap)
#else
#define EACH_TAP(tap, axis) for (int tap = 0; tap < (axis).size; ++tap)
#endif

KERNEL depthwise(struct Product p, INPUT(x), INPUT(weights), EPILOGUE_PARAMETERS) {
  const uint blocks = (p.outputs + 3u) / 4;
  const uint pixel = (uint)get_global_id(0) / blocks;
  const int channel = (uint)get_global_id(0) % blocks * 4;
  if (pixel >= p.pixels) return;

  const uint line = pixel / p.width.output;
  const int image = line / p.height.output;
  const int top = first_source(p.height, line % p.height.output);
  const int left = first_source(p.width, pixel % p.width.output);
  const int count = p.outputs - channel;
  global const Weights* w = IN(Weights, weights) + channel / 4;

  Number4 sum = 0;
  EACH_TAP(row, p.height) {
    const int r = top + row * p.height.dilation;
    EACH_TAP(column, p.width) {
      const int c = left + column * p.width.dilation;
      const bool is_real = is_inside(p.height, r) && is_inside(p.width, c);
      Element4 x = 0;
      if (is_real) {
        const int source = (image * p.height.input + r) * p.width.input + c;
        x = load_block(IN(Element, x) + source * p.outputs + channel, count);
      }
      const Number4 next = multiply_add(NUMBER4(x, p.input_zero), WIDENED(*w), sum);
      sum = is_real ? next : sum;
      w += blocks;
    }
  }
  const struct Block block = BLOCK_AT(channel, count);
  finish(sum, pixel, &block, &epilogue);
}
