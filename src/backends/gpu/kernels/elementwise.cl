// Unary and Binary. An item makes one element, so the output may take an input's place.

#if QUANTIZED
KERNEL unary(uint count, INPUT(x), INPUT(table), RESULT_PARAMETERS) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
  if (index < count) OUT(uchar, y)[place(index, rows)] = IN(uchar, table)[IN(uchar, x)[index]];
}
#else
KERNEL unary(uint count, INPUT(x), struct Function function, RESULT_PARAMETERS) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
  if (index >= count) return;
  const float4 value = SPLAT(float4, load_one(X_TYPE, IN(uchar, x), index));
  write_one(apply(function, value).x, place(index, rows), RESULT);
}
#endif

// For floats, every multiplier is 1. They alone have the last two codes.
float combine(float a, float b, struct BinaryTerms terms) {
  const float product = a * b * terms.product_multiplier;
  const float left = a * terms.a_multiplier;
  const float right = b * terms.b_multiplier;
  switch (terms.code) {
    case kAdd: return left + right;
    case kSubtract: return left - right;
    case kMaximum: return LARGER(left, right);
    case kMinimum: return SMALLER(left, right);
    case kPrelu: return a >= 0 ? left : product;
    case kDivide: return a / b;
    case kSquaredDifference: return (a - b) * (a - b);
    default: return product;
  }
}

KERNEL binary(uint count, INPUT(a), struct Walk a_walk, INPUT(b), struct Walk b_walk,
              struct BinaryTerms terms, struct Limits limits, RESULT_PARAMETERS) {
  BEGIN();
  const uint index = GLOBAL_INDEX;
  if (index >= count) return;
  const float left =
      NUMBER(load_one(X_TYPE, IN(uchar, a), offset_at(&a_walk, index)), terms.a_zero);
  const float right =
      NUMBER(load_one(OTHER_TYPE, IN(uchar, b), offset_at(&b_walk, index)), terms.b_zero);
  write_one(encode(combine(left, right, terms), limits), place(index, rows), RESULT);
}
