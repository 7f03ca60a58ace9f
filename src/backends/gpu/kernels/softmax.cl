// Float softmax of long rows. A work-group takes one row.

// An item reads just the elements that it writes, so the output may take the input's place.
#define EACH_ELEMENT(i) for (uint i = ITEM; i < rows.length; i += GROUP)

KERNEL softmax_row(uint count, INPUT(x), float beta, OUTPUT(y), struct Rows rows) {
  BEGIN();
  LOCAL_ARRAY float shares[SHARES];
  GLOBAL const float* row = IN(float, x) + GROUP_INDEX * rows.length;
  GLOBAL float* result = OUT(float, y) + GROUP_INDEX * rows.pitch;
  float largest = -INFINITY;
  EACH_ELEMENT(i) largest = largest < row[i] ? row[i] : largest;
  largest = combined(largest, true, shares);
  struct Total total = {0, 0};
  EACH_ELEMENT(i) add_to(&total, exp(beta * (row[i] - largest)));
  const float reciprocal = 1 / combined(total.sum, false, shares);
  EACH_ELEMENT(i) result[i] = exp(beta * (row[i] - largest)) * reciprocal;
}
