// ArgReduce, of any type. An item makes one index.

// Whether element `next` replaces the best so far. The first NaN stays.
bool is_better(int type, GLOBAL const uchar* data, uint next, uint best, bool is_max) {
  if (type == kF32) {
    const float a = load_as_float(type, data, next), b = load_as_float(type, data, best);
    return !isnan(b) && !(is_max ? a <= b : a >= b);
  }
  const long a = load_as_long(type, data, next), b = load_as_long(type, data, best);
  return is_max ? a > b : a < b;
}

KERNEL arg_reduce(uint count, int from, INPUT(x), uint length, uint inner, int is_max, int to,
                  OUTPUT(y), struct Rows rows) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
  if (index >= count) return;
  const uint first = index / inner * length * inner + index % inner;
  uint best = 0;
  for (uint i = 1; i < length; ++i) {
    if (is_better(from, IN(uchar, x), first + i * inner, first + best * inner, is_max)) best = i;
  }
  if (to == kI64) {
    OUT(long, y)[place(index, rows)] = best;
  } else {
    OUT(int, y)[place(index, rows)] = best;
  }
}
