// Depthwise convolutions. An item makes four channels of one pixel.

KERNEL depthwise(struct Product p, INPUT(x), INPUT(weights), EPILOGUE_PARAMETERS) {
  SPECIALIZE(p);
  BEGIN();
  const uint blocks = (p.outputs + 3u) / 4;
  const uint pixel = GLOBAL_INDEX / blocks;
  const int channel = GLOBAL_INDEX % blocks * 4;
  if (pixel >= p.pixels) return;
  const struct Block block = BLOCK_AT(epilogue, channel, p.outputs - channel);
  const Number4 sum =
      depthwise_sum(IN(uchar, x), IN(uchar, weights), origin_of(pixel, &p), channel, &p);
  FINISH(sum, pixel, block);
}
