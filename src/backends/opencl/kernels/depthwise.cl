// Depthwise convolutions. An item makes four channels of one pixel.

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
  for (int row = 0; row < p.height.size; ++row) {
    const int r = top + row * p.height.dilation;
    for (int column = 0; column < p.width.size; ++column, w += blocks) {
      const int c = left + column * p.width.dilation;
      if (!is_inside(p.height, r) || !is_inside(p.width, c)) continue;
      const int source = ((image * p.height.input + r) * p.width.input + c) * p.outputs + channel;
      sum =
          multiply_add(NUMBER4(load_block(IN(Element, x) + source, count), p.input_zero), *w, sum);
    }
  }
  const struct Block block = BLOCK_AT(channel, count);
  finish(sum, pixel, &block, &epilogue);
}
