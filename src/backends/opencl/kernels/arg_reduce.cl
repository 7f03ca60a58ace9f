// ArgReduce, of any type. An item makes one index.

bool is_greater(int type, global const uchar* data, uint a, uint b) {
  if (type == kF32 || type == kF16) {
    return load_as_float(type, data, a) > load_as_float(type, data, b);
  }
  return load_as_long(type, data, a) > load_as_long(type, data, b);
}

KERNEL arg_reduce(uint count, int from, INPUT(x), uint length, uint inner, int is_max, int to,
                  OUTPUT(y), struct Rows rows) {
  const uint index = get_global_id(0);
  if (index >= count) return;
  const uint first = index / inner * length * inner + index % inner;
  uint best = 0;
  for (uint i = 1; i < length; ++i) {
    const uint candidate = first + i * inner;
    const uint so_far = first + best * inner;
    if (is_greater(from, IN(uchar, x), is_max ? candidate : so_far, is_max ? so_far : candidate)) {
      best = i;
    }
  }
  if (to == kI64) {
    OUT(long, y)[place(index, rows)] = best;
  } else {
    OUT(int, y)[place(index, rows)] = best;
  }
}
