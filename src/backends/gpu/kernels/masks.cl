// What masks and positions are made with: casts, comparisons, and arithmetic on plain integers and
// booleans. An item makes one element.

// To int32, int64 or a boolean. An integer wraps.
void store_long(long value, int type, GLOBAL uchar* data, uint index) {
  if (type == kI64) ((GLOBAL long*)data)[index] = value;
  if (type == kI32) ((GLOBAL uint*)data)[index] = (uint)value;
  if (type == kBoolean) data[index] = value != 0;
}

// From float32, which saturates, or from any integer or boolean.
KERNEL cast(uint count, int from, INPUT(x), int to, OUTPUT(y), struct Rows rows) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
  if (index >= count) return;
  const uint at = place(index, rows);
  if (from == kF32) {
    const float real = IN(float, x)[index];
    if (to == kF32) OUT(float, y)[at] = real;
    const float number = isnan(real) ? 0 : real;
    const long whole = to == kI32 ? convert_int_sat(number) : convert_long_sat(number);
    store_long(to == kBoolean ? real != 0 : whole, to, OUT(uchar, y), at);
    return;
  }
  const long value = load_as_long(from, IN(uchar, x), index);
  if (to == kF32) OUT(float, y)[at] = convert_float_rte(value);
  store_long(value, to, OUT(uchar, y), at);
}

#define HOLDS(code, a, b) \
  (code == kEqual ? a == b : code == kNotEqual ? a != b : code == kLess ? a < b : a <= b)

KERNEL compare(uint count, int type, INPUT(a), struct Walk a_walk, INPUT(b), struct Walk b_walk,
               int code, OUTPUT(y), struct Rows rows) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
  if (index >= count) return;
  const uint i = offset_at(&a_walk, index), j = offset_at(&b_walk, index);
  GLOBAL uchar* result = OUT(uchar, y) + place(index, rows);
  if (type == kF32) {
    const float left = IN(float, a)[i], right = IN(float, b)[j];
    *result = HOLDS(code, left, right);
  } else {
    const long left = load_as_long(type, IN(uchar, a), i);
    const long right = load_as_long(type, IN(uchar, b), j);
    *result = HOLDS(code, left, right);
  }
}

// Unsigned where it may wrap.
long combine_integers(int code, long a, long b) {
  switch (code) {
    case kAdd: return as_long((ulong)a + (ulong)b);
    case kSubtract: return as_long((ulong)a - (ulong)b);
    case kMultiply: return as_long((ulong)a * (ulong)b);
    case kMaximum: return max(a, b);
    default: return min(a, b);
  }
}

KERNEL integer_binary(uint count, int type, INPUT(a), struct Walk a_walk, INPUT(b),
                      struct Walk b_walk, int code, OUTPUT(y), struct Rows rows) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
  if (index >= count) return;
  const long left = load_as_long(type, IN(uchar, a), offset_at(&a_walk, index));
  const long right = load_as_long(type, IN(uchar, b), offset_at(&b_walk, index));
  store_long(combine_integers(code, left, right), type, OUT(uchar, y), place(index, rows));
}
