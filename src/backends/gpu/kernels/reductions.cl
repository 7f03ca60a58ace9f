// Reduce and Softmax. A team takes one result or one row. Its members' shares are added in a fixed
// order, so every run gives the same bits. A team past the end still meets each barrier.

Number folded(int code, Number so_far, Number term) {
  if (code == kSum) return so_far + term;
  return code == kLargest ? LARGER(so_far, term) : SMALLER(so_far, term);
}

KERNEL reduce(uint count, int code, INPUT(x), int zero, struct Walk kept, uint terms,
              struct Walk reduced, float factor, struct Limits limits, OUTPUT(y),
              struct Rows rows) {
  BEGIN();
  LOCAL_ARRAY Number shares[GROUP];
  const uint index = TEAM_INDEX;
  GLOBAL const Element* first = IN(Element, x) + (index < count ? offset_at(&kept, index) : 0);
  struct Total total = {0, 0};
  Number extreme = code == kLargest ? LOWEST : HIGHEST;
  for (uint i = MEMBER; i < terms; i += TEAM) {
    const Number term = NUMBER(first[offset_at(&reduced, i)], zero);
    if (code == kSum) {
      add_to(&total, term);
    } else {
      extreme = folded(code, extreme, term);
    }
  }
  Number result = code == kSum ? total.sum : extreme;
  shares[ITEM] = result;
  BARRIER();

  if (MEMBER != 0 || index >= count) return;
  for (int member = 1; member < TEAM; ++member) {
    result = folded(code, result, shares[TEAMMATE(member)]);
  }
  float value = (float)result * factor;
#if !QUANTIZED
  const bool is_mean = code == kSum && factor < 1;
  if (is_mean && !isfinite(value)) {
    struct Total small = {0, 0};
    for (uint i = 0; i < terms; ++i) add_to(&small, first[offset_at(&reduced, i)] * SHRINK);
    value = grown_back(small.sum * factor);
  }
  if (is_mean && value != first[0] && may_be_flat(value, first[0])) {
    uint equals = 1;
    while (equals < terms && first[offset_at(&reduced, equals)] == first[0]) ++equals;
    if (equals == terms) value = first[0];
  }
#endif
  OUT(Element, y)[place(index, rows)] = encode(value, limits);
}

// Quantized, `factor` is Softmax::reciprocal_unit. Otherwise it is beta, and there is no table.
#if QUANTIZED
typedef long Weight;
#define WEIGH(distance) IN(int, table)[distance]
#define RECIPROCAL(sum) (convert_float_rte(((long)1 << 62) / (sum)) * factor)
#else
typedef float Weight;
#define WEIGH(distance) exp(-factor*(distance))
#define RECIPROCAL(sum) (1 / (sum))
#endif

KERNEL softmax(uint count, INPUT(x), INPUT(table), float factor, struct Limits limits, OUTPUT(y),
               struct Rows rows) {
  BEGIN();
  LOCAL_ARRAY Number maxima[GROUP];
  LOCAL_ARRAY Weight sums[GROUP];
  const uint length = TEAM_INDEX < count ? rows.length : 0;
  GLOBAL const Element* row = IN(Element, x) + TEAM_INDEX * length;

  Number largest = LOWEST;
  for (uint i = MEMBER; i < length; i += TEAM) largest = largest < row[i] ? row[i] : largest;
  maxima[ITEM] = largest;
  BARRIER();
  for (int member = 0; member < TEAM; ++member) {
    const Number other = maxima[TEAMMATE(member)];
    largest = largest < other ? other : largest;
  }

  Weight share = 0;
  for (uint i = MEMBER; i < length; i += TEAM) share += WEIGH(largest - row[i]);
  sums[ITEM] = share;
  GLOBAL_BARRIER();
  if (MEMBER >= length) return;

  Weight sum = 0;
  for (int member = 0; member < TEAM; ++member) sum += sums[TEAMMATE(member)];
  const float reciprocal = RECIPROCAL(sum);
  GLOBAL Element* result = OUT(Element, y) + TEAM_INDEX * rows.pitch;
  for (uint i = MEMBER; i < length; i += TEAM) {
    result[i] = encode((float)WEIGH(largest - row[i]) * reciprocal, limits);
  }
}
