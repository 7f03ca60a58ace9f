// Float softmax and layer normalization of long rows. A work-group takes one row.

// In every item, and in a fixed order. The memory is free again afterwards.
float combined(float own, bool takes_largest, local float* shares) {
  const uint item = get_local_id(0);
  shares[item] = own;
  for (uint distance = GROUP / 2; distance > 0; distance /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item >= distance) continue;
    const float a = shares[item], b = shares[item + distance];
    shares[item] = !takes_largest ? a + b : a < b ? b : a;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const float all = shares[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  return all;
}

// An item reads just the elements that it writes, so the output may take the input's place.
#define EACH_ELEMENT(i) for (uint i = get_local_id(0); i < rows.length; i += GROUP)

KERNEL softmax_row(uint count, INPUT(x), float beta, OUTPUT(y), struct Rows rows) {
  local float shares[GROUP];
  global const float* row = IN(float, x) + get_group_id(0) * rows.length;
  global float* result = OUT(float, y) + get_group_id(0) * rows.pitch;
  float largest = -INFINITY;
  EACH_ELEMENT(i) largest = largest < row[i] ? row[i] : largest;
  largest = combined(largest, true, shares);
  struct Total total = {0, 0};
  EACH_ELEMENT(i) add_to(&total, exp(beta * (row[i] - largest)));
  const float reciprocal = 1 / combined(total.sum, false, shares);
  EACH_ELEMENT(i) result[i] = exp(beta * (row[i] - largest)) * reciprocal;
}

KERNEL layer_norm(uint count, INPUT(x), INPUT(gamma), INPUT(beta), float epsilon, int centres,
                  OUTPUT(y), struct Rows rows) {
  local float shares[GROUP];
  global const float* row = IN(float, x) + get_group_id(0) * rows.length;
  global float* result = OUT(float, y) + get_group_id(0) * rows.pitch;
  struct Total total = {0, 0};
  EACH_ELEMENT(i) add_to(&total, centres ? row[i] : 0);
  const float mean = combined(total.sum, false, shares) / rows.length;
  struct Total squares = {0, 0};
  EACH_ELEMENT(i) add_to(&squares, (row[i] - mean) * (row[i] - mean));
  const float factor = rsqrt(combined(squares.sum, false, shares) / rows.length + epsilon);
  EACH_ELEMENT(i) {
    const float scaled = (row[i] - mean) * factor * (gamma_buffer ? IN(float, gamma)[i] : 1);
    result[i] = scaled + (beta_buffer ? IN(float, beta)[i] : 0);
  }
}
