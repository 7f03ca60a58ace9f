// Rotary embedding. An item turns one pair, or copies one element beyond the pairs, so the output
// may take the input's place.

KERNEL rotary(uint count, INPUT(x), INPUT(cosines), INPUT(sines), struct Walk angles, uint pairs,
              int interleaved, OUTPUT(y), struct Rows rows) {
  BEGIN();
  if (GLOBAL_INDEX >= count) return;
  const uint row = GLOBAL_INDEX / (rows.length - pairs);
  const uint pair = GLOBAL_INDEX % (rows.length - pairs);
  GLOBAL const float* from = IN(float, x) + row * rows.length;
  GLOBAL float* to = OUT(float, y) + row * rows.pitch;
  if (pair >= pairs) {
    to[pairs + pair] = from[pairs + pair];
    return;
  }
  const uint angle = offset_at(&angles, row) + pair;
  const float cosine = IN(float, cosines)[angle], sine = IN(float, sines)[angle];
  const uint first = interleaved ? 2 * pair : pair;
  const uint second = interleaved ? first + 1 : first + pairs;
  const float a = from[first], b = from[second];
  to[first] = a * cosine - b * sine;
  to[second] = a * sine + b * cosine;
}
