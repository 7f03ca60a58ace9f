// Brings a product's operands into the form that its kernel reads. Y_TYPE is that of the result.

float weight_at(int type, GLOBAL const uchar* weights, GLOBAL const struct Decoding* decodings,
                const struct Packing* p, uint channel, uint tap, uint input) {
  const uint index = channel * p->output_stride + tap * p->tap_stride + input * p->input_stride;
  const float weight = load_as_float(type, weights, index);
  return decodings ? (weight - decodings[channel].zero) * decodings[channel].factor : weight;
}

#define WEIGHT_AT(channel, tap, input)                                                         \
  weight_at(type, IN(uchar, weights), HAS(decodings) ? IN(struct Decoding, decodings) : 0, &p, \
            channel, tap, input)

// As a Packing says: constant weights once, and others in each run. An item makes one block.
KERNEL pack_blocks(uint count, struct Packing p, int type, INPUT(weights), INPUT(decodings),
                   OUTPUT(y), OUTPUT(error_flag), int failure) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
  if (index >= count) return;
  const uint group_blocks = (p.outputs + 3u) / 4;
  const uint block = index % (p.groups * group_blocks);
  const uint row = index / (p.groups * group_blocks);
  for (uint lane = 0; lane < 4; ++lane) {
    const uint output = block % group_blocks * 4 + lane;
    const uint channel = block / group_blocks * p.outputs + output;
    const float weight = output < p.outputs ? WEIGHT_AT(channel, row / p.depth, row % p.depth) : 0;
#if QUANTIZED
    OUT(short, y)[(size_t)index * 4 + lane] = (short)weight;
#else
    write_one(weight, lane, OUT(uchar, y) + (size_t)index * 4 * SIZE_OF(Y_TYPE),
              OUT(int, error_flag), failure);
#endif
  }
}

// To [channel][tap][padded], with zeros after each tap's inputs. An item makes one weight.
KERNEL pack_rows(uint count, struct Packing p, uint padded, int type, INPUT(weights),
                 INPUT(decodings), OUTPUT(y), OUTPUT(error_flag), int failure) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
  if (index >= count) return;
  const uint row = index / padded, input = index % padded;
  write_one((Number)(input < p.depth ? WEIGHT_AT(row / p.taps, row % p.taps, input) : 0), index,
            RESULT);
}

// Gives each pixel more channels, which hold the zero point. An item makes one block.
KERNEL lengthen_pixels(uint count, struct Lengthening l, INPUT(x), OUTPUT(y), OUTPUT(error_flag),
                       int failure) {
  BEGIN();
  if (GLOBAL_INDEX >= count) return;
  const uint pixel = GLOBAL_INDEX / (l.padded / 4), first = GLOBAL_INDEX % (l.padded / 4) * 4;
  Number lanes[4];
  EACH(i, 4) {
    const bool is_real = first + i < l.depth;
    lanes[i] = is_real ? load_one(X_TYPE, IN(uchar, x), pixel * l.depth + first + i) : l.zero;
  }
  write_block(VECTOR(Number4, lanes[0], lanes[1], lanes[2], lanes[3]), 4 * GLOBAL_INDEX, 4, true,
              RESULT);
}
