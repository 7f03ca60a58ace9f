// Copies of any type. An item moves one unit of 1, 2, 4 or 8 bytes, for which both ends are
// aligned.

void move(uint unit, global const uchar* from, size_t source, global uchar* to, size_t target) {
  if (unit == 1) to[target] = from[source];
  if (unit == 2) ((global ushort*)to)[target] = ((global const ushort*)from)[source];
  if (unit == 4) ((global uint*)to)[target] = ((global const uint*)from)[source];
  if (unit == 8) ((global uint2*)to)[target] = ((global const uint2*)from)[source];
}

KERNEL copy(uint count, uint unit, INPUT(x), struct Rows from, OUTPUT(y), struct Rows to) {
  const uint index = get_global_id(0);
  if (index < count) move(unit, IN(uchar, x), place(index, from), OUT(uchar, y), place(index, to));
}

KERNEL pad(uint count, uint unit, INPUT(x), INPUT(filler), struct Padding padding, OUTPUT(y),
           struct Rows rows) {
  const uint index = get_global_id(0);
  if (index >= count) return;
  uint rest = index, source = 0, stride = 1;
  bool inside = true;
  for (int axis = 0; axis < padding.rank; ++axis) {
    const uint position = rest % padding.output[axis] - padding.before[axis];
    rest /= padding.output[axis];
    inside &= position < padding.input[axis];
    source += position * stride;
    stride *= padding.input[axis];
  }
  move(unit, inside ? IN(uchar, x) : IN(uchar, filler), inside ? source : 0, OUT(uchar, y),
       place(index, rows));
}
