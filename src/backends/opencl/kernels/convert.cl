// Every conversion between floats and 8-bit integers. An item makes one element.

// The input has one Decoding for each of `channels`, which changes every `inner` elements.
KERNEL convert(uint count, int from, INPUT(x), INPUT(decodings), uint channels, uint inner, int to,
               struct Limits limits, OUTPUT(y), struct Rows rows) {
  const uint index = get_global_id(0);
  if (index >= count) return;
  const struct Decoding decoding =
      IN(struct Decoding, decodings)[channels > 1 ? index / inner % channels : 0];
  const float value = (load_as_float(from, IN(uchar, x), index) - decoding.zero) * decoding.factor;
  const uint at = place(index, rows);
  if (to == kF32) {
    OUT(float, y)[at] = value;
  } else if (to == kF16) {
    vstore_half_rte(value, at, OUT(half, y));
  } else {
    OUT(uchar, y)[at] = (uchar)((int)ROUNDED(value, limits) + limits.zero);
  }
}
