// Every conversion between floats and 8-bit integers. An item makes one element.

// A GPU's quotient may be 2.5 units off in the last place, which would move a value across a tie.
// Its remainder is exact, and corrects it. One that is too large for that saturates anyway.
float rounded_quotient(float x, float divisor) {
  const float rough = 1 / divisor;
  const float reciprocal = fma(fma(-divisor, rough, 1), rough, rough);
  float quotient = x / divisor;
  for (int i = 0; i < 2 && fabs(quotient) < 0x1p20f && isfinite(reciprocal); ++i) {
    quotient = fma(fma(-quotient, divisor, x), reciprocal, quotient);
  }
  return quotient;
}

// The input has one Decoding for each of `channels`, which changes every `inner` elements.
KERNEL convert(uint count, int from, INPUT(x), INPUT(decodings), uint channels, uint inner, int to,
               struct Limits limits, OUTPUT(y), struct Rows rows) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
  if (index >= count) return;
  const struct Decoding decoding =
      IN(struct Decoding, decodings)[channels > 1 ? index / inner % channels : 0];
  const float number = load_as_float(from, IN(uchar, x), index) - decoding.zero;
  const bool divides = from != kI8 && from != kU8 && (to == kI8 || to == kU8);
  const float value =
      divides ? rounded_quotient(number, decoding.factor) : number * decoding.factor;
  const uint at = place(index, rows);
  store_float(to, value, OUT(uchar, y), at);
  if (SIZE_OF(to) == 1) OUT(uchar, y)[at] = (uchar)((int)ROUNDED(value, limits) + limits.zero);
}
