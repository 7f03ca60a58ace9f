// Copies of any type. An item moves one unit of 1, 2, 4 or 8 bytes, for which both ends are
// aligned.

void move(uint unit, GLOBAL const uchar* from, size_t source, GLOBAL uchar* to, size_t target) {
  if (unit == 1) to[target] = from[source];
  if (unit == 2) ((GLOBAL ushort*)to)[target] = ((GLOBAL const ushort*)from)[source];
  if (unit == 4) ((GLOBAL uint*)to)[target] = ((GLOBAL const uint*)from)[source];
  if (unit == 8) ((GLOBAL ulong*)to)[target] = ((GLOBAL const ulong*)from)[source];
}

KERNEL copy(uint count, uint unit, INPUT(x), struct Rows from, OUTPUT(y), struct Rows to) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
  if (index < count) move(unit, IN(uchar, x), place(index, from), OUT(uchar, y), place(index, to));
}

KERNEL pad(uint count, uint unit, INPUT(x), INPUT(filler), struct Padding padding, OUTPUT(y),
           struct Rows rows) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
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

// Both walks have the same sizes. A stride may be negative, so each walk has a first element.
KERNEL strided_copy(uint count, uint unit, INPUT(x), uint first_from, struct Walk from, OUTPUT(y),
                    uint first_to, struct Walk to) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
  if (index >= count) return;
  move(unit, IN(uchar, x), first_from + offset_at(&from, index), OUT(uchar, y),
       first_to + offset_at(&to, index));
}

// Writes the block, and leaves the rest of the output as it is.
KERNEL update_slice(uint count, uint unit, INPUT(block), int index_type, INPUT(start),
                    struct Update update, OUTPUT(y)) {
  BEGIN();
  if (GLOBAL_INDEX >= count) return;
  uint rest = GLOBAL_INDEX, target = 0, stride = 1;
  for (int axis = update.rank - 1; axis >= 0; --axis) {
    const long slack = update.whole[axis] - update.block[axis];
    const uint first = clamp(load_as_long(index_type, IN(uchar, start), axis), (long)0, slack);
    target += (first + rest % update.block[axis]) * stride;
    rest /= update.block[axis];
    stride *= update.whole[axis];
  }
  move(unit, IN(uchar, block), GLOBAL_INDEX, OUT(uchar, y), target);
}

// An index that is out of range sets the error flag to `failure`, unless it is set already.
KERNEL gather(uint count, uint unit, INPUT(x), int index_type, INPUT(indices), struct Gathering g,
              OUTPUT(error_flag), int failure, OUTPUT(y), struct Rows rows) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
  if (index >= count) return;
  const uint slice = index / g.inner;
  const uint table = slice / g.tuples;
  const uint tuple = table / g.outer * g.tuples + slice % g.tuples;
  uint source = table;
  for (int axis = 0; axis < g.rank; ++axis) {
    long picked = load_as_long(index_type, IN(uchar, indices), tuple * g.rank + axis);
    if (picked < 0 && g.wraps) picked += g.axes[axis];
    if (picked < 0 || picked >= g.axes[axis]) {
      report(OUT(int, error_flag), failure);
      return;
    }
    source = source * g.axes[axis] + (uint)picked;
  }
  move(unit, IN(uchar, x), source * g.inner + index % g.inner, OUT(uchar, y), place(index, rows));
}

KERNEL choose(uint count, uint unit, INPUT(condition), struct Walk condition_walk, INPUT(a),
              struct Walk a_walk, INPUT(b), struct Walk b_walk, OUTPUT(y), struct Rows rows) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
  if (index >= count) return;
  const bool holds = IN(uchar, condition)[offset_at(&condition_walk, index)] != 0;
  move(unit, holds ? IN(uchar, a) : IN(uchar, b),
       holds ? offset_at(&a_walk, index) : offset_at(&b_walk, index), OUT(uchar, y),
       place(index, rows));
}
