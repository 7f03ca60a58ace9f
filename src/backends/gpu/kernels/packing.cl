// Packs weights: constant ones once, and others in each run. An item makes one block.

KERNEL pack(uint count, struct Packing p, int type, INPUT(weights), INPUT(decodings),
            OUTPUT(packed)) {
  const uint index = GLOBAL_INDEX;
  if (index >= count) return;
  const uint group_blocks = (p.outputs + 3u) / 4;
  const uint block = index % (p.groups * group_blocks);
  const uint row = index / (p.groups * group_blocks);
  const uint start = row / p.depth * p.tap_stride + row % p.depth * p.input_stride;

  for (uint lane = 0; lane < 4; ++lane) {
    const uint output = block % group_blocks * 4 + lane;
    const uint channel = block / group_blocks * p.outputs + output;
    float weight = 0;
    if (output < p.outputs) {
      weight = load_as_float(type, IN(uchar, weights), start + channel * p.output_stride);
      if (HAS(decodings)) {
        const struct Decoding decoding = IN(struct Decoding, decodings)[channel];
        weight = (weight - decoding.zero) * decoding.factor;
      }
    }
#if QUANTIZED
    OUT(short, packed)[(size_t)index * 4 + lane] = (short)weight;
#else
    OUT(float, packed)[(size_t)index * 4 + lane] = weight;
#endif
  }
}
