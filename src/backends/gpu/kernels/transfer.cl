// A transfer between the host's pinned memory and the device's own, as a launch that a recording
// can hold. An item moves 16 bytes.

KERNEL transfer(uint bytes, INPUT(x), OUTPUT(y)) {
  BEGIN();
  const uint first = 16 * GLOBAL_INDEX;
  if (first + 16 <= bytes && ((size_t)IN(uchar, x) | (size_t)OUT(uchar, y)) % 16 == 0) {
    OUT(uint4, y)[GLOBAL_INDEX] = IN(uint4, x)[GLOBAL_INDEX];
    return;
  }
  for (uint i = first; i < min(first + 16, bytes); ++i) OUT(uchar, y)[i] = IN(uchar, x)[i];
}
