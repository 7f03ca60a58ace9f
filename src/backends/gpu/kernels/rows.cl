// Float softmax and layer normalization of long rows. A work-group takes one row.

// In every item, and in a fixed order. The memory is free again afterwards.
float combined(float own, bool takes_largest, LOCAL float* shares) {
  shares[ITEM] = own;
  for (uint distance = GROUP / 2; distance > 0; distance /= 2) {
    BARRIER();
    if (ITEM >= distance) continue;
    const float a = shares[ITEM], b = shares[ITEM + distance];
    shares[ITEM] = !takes_largest ? a + b : a < b ? b : a;
  }
  BARRIER();
  const float all = shares[0];
  BARRIER();
  return all;
}

// An item reads just the elements that it writes, so the output may take the input's place.
#define EACH_ELEMENT(i) for (uint i = ITEM; i < rows.length; i += GROUP)

KERNEL softmax_row(uint count, INPUT(x), float beta, OUTPUT(y), struct Rows rows) {
  LOCAL_ARRAY float shares[GROUP];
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

// A mean is kept in two parts, so that a flat row loses all of it.
struct Mean {
  float rough;
  float rest;
};

// The mean of a row's elements, each times `unit` and less `shift`, or of their squares.
float mean_of(GLOBAL const float* row, struct Rows rows, float unit, struct Mean shift,
              bool squares, LOCAL float* shares) {
  struct Total total = {0, 0};
  EACH_ELEMENT(i) {
    const float term = row[i] * unit - shift.rough - shift.rest;
    add_to(&total, squares ? term * term : term);
  }
  return combined(total.sum, false, shares) / rows.length;
}

KERNEL layer_norm(uint count, INPUT(x), INPUT(gamma), INPUT(beta), float epsilon, int centres,
                  OUTPUT(y), struct Rows rows) {
  LOCAL_ARRAY float shares[GROUP];
  GLOBAL const float* row = IN(float, x) + GROUP_INDEX * rows.length;
  GLOBAL float* result = OUT(float, y) + GROUP_INDEX * rows.pitch;
  const float first = row[0];

  // A power of two brings the squares into float32's range.
  float size = sqrt(fabs(epsilon));
  EACH_ELEMENT(i) size = fmax(size, fabs(row[i]));
  size = combined(size, true, shares);
  const float unit = size > 0x1p48f ? 0x1p-76f : size < 0x1p-40f ? 0x1p80f : 1;

  struct Mean mean = {0, 0};
  mean.rough = mean_of(row, rows, unit, mean, false, shares);
  if (may_be_flat(mean.rough, first * unit)) mean.rough = first * unit;
  mean.rest = mean_of(row, rows, unit, mean, false, shares);
  if (!centres) mean.rough = mean.rest = 0;

  const float spread = mean_of(row, rows, unit, mean, true, shares) + epsilon * unit * unit;
  const float factor = spread == 0 && epsilon > 0 ? 0 : rsqrt(spread);
  EACH_ELEMENT(i) {
    const float standard = (row[i] * unit - mean.rough - mean.rest) * factor;
    result[i] =
        standard * (HAS(gamma) ? IN(float, gamma)[i] : 1) + (HAS(beta) ? IN(float, beta)[i] : 0);
  }
}
