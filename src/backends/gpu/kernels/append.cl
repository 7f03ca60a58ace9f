// Appending to a cache of float32 or float16, which is [batch, heads, capacity, size].

// Copies each head, and fills what it gains with zeros. All is counted in pairs of bytes.
KERNEL lengthen(uint count, INPUT(x), uint before, uint after, OUTPUT(y)) {
  BEGIN();
  if (GLOBAL_INDEX >= count) return;
  const uint at = GLOBAL_INDEX % after;
  OUT(ushort, y)
  [GLOBAL_INDEX] = at < before ? IN(ushort, x)[GLOBAL_INDEX / after * before + at] : 0;
}

// An item writes one element. Tokens that do not fit set the error flag.
KERNEL append(uint count, INPUT(x), int index_type, INPUT(starts), struct Appending a,
              OUTPUT(error_flag), int failure, OUTPUT(y)) {
  BEGIN();
  if (GLOBAL_INDEX >= count) return;
  const uint row = GLOBAL_INDEX / a.size;
  const uint head = row % a.heads, token = row / a.heads % a.tokens,
             batch = row / a.heads / a.tokens;
  const long start = load_as_long(index_type, IN(uchar, starts), batch * a.start_stride);
  if (start < 0 || start > a.capacity - a.tokens) {
    report(OUT(int, error_flag), failure);
    return;
  }
  const uint at = ((batch * a.heads + head) * a.capacity + (uint)start + token) * a.size +
                  GLOBAL_INDEX % a.size;
  store_float(a.type, IN(float, x)[GLOBAL_INDEX], OUT(uchar, y), at);
}
