// What attention's kernels share: which keys a query sees, its scores, and its final result.
// The queries have X_TYPE, and the keys and values OTHER_TYPE. The host may define:
//
//   FEATURES   what a program for one layer knows: whether there is a cap, a key count and a
//              position, and then the kind of each mask

#define MASKS 3

#ifdef FEATURES
int feature(int index) {
  const int known[] = {FEATURES};
  return known[index];
}
#define HAS_CAP(a) feature(0)
#define HAS_COUNTS(a) feature(1)
#define HAS_POSITIONS(a) feature(2)
#define MASK_KIND(a, i) feature(3 + (i))
#else
#define HAS_CAP(a) ((a)->cap > 0)
#define HAS_COUNTS(a) ((a)->count_type >= 0)
#define HAS_POSITIONS(a) ((a)->position_type >= 0)
#define MASK_KIND(a, i) (a)->masks[i].kind
#endif

// Those of all its kernels.
#define ATTENTION_PARAMETERS                                                          \
  struct AttentionTerms a, INPUT(queries), INPUT(keys), INPUT(values), INPUT(counts), \
      INPUT(positions), INPUT(mask0), INPUT(mask1), INPUT(mask2), RESULT_PARAMETERS

struct Operands {
  GLOBAL const uchar* queries;
  GLOBAL const uchar* keys;
  GLOBAL const uchar* values;
  GLOBAL const uchar* counts;
  GLOBAL const uchar* positions;
  GLOBAL const uchar* masks[MASKS];
};

// The keys and values are those of one head.
#define CACHED_OF(name, head) \
  IN(uchar, name) + (size_t)start_of(&a.name, head) * SIZE_OF(OTHER_TYPE)
#define OPERANDS_OF(head)                                                                  \
  {                                                                                        \
    IN(uchar, queries), CACHED_OF(keys, head), CACHED_OF(values, head), IN(uchar, counts), \
        IN(uchar, positions), {                                                            \
      IN(uchar, mask0), IN(uchar, mask1), IN(uchar, mask2)                                 \
    }                                                                                      \
  }

// The keys that a query sees, and where its rows start: its own, its result's and the masks'.
struct Query {
  uint begin;
  uint end;
  uint start;
  uint result;
  uint masks[MASKS];
};

long index_at(int type, GLOBAL const uchar* data, uint offset) {
  return clamp(load_as_long(type, data, offset), (long)INT_MIN, (long)INT_MAX);
}

// `index` counts the rows of all heads. This follows Attention::visible.
struct Query query_at(uint index, const struct AttentionTerms* a, const struct Operands* in) {
  const uint head = index / a->rows, row = index % a->rows;
  long position = row, end = a->length;
  if (HAS_POSITIONS(a))
    position += index_at(a->position_type, in->positions, start_of(&a->positions, head));
  if (HAS_COUNTS(a))
    end = clamp(index_at(a->count_type, in->counts, start_of(&a->counts, head)), (long)0, end);
  if (a->ahead >= 0) end = clamp(position + a->ahead + 1, (long)0, end);

  struct Query query;
  query.begin = a->back >= 0 ? (uint)clamp(position - a->back, (long)0, end) : 0;
  query.end = (uint)end;
  query.start = start_of(&a->queries, head) + row * a->queries.row_stride;
  query.result = start_of(&a->results, head) + row * a->results.row_stride;
  EACH(i, MASKS) {
    const struct Matrices* at = &a->masks[i].at;
    query.masks[i] = MASK_KIND(a, i) != kNoMask ? start_of(at, head) + row * at->row_stride : 0;
  }
  return query;
}

struct Span {
  uint begin;
  uint end;
};

// The keys that any of some queries sees.
struct Span span_of(LOCAL const struct Query* queries, int count) {
  uint begin = UINT_MAX, end = 0;
  for (int i = 0; i < count; ++i) {
    const bool sees_any = queries[i].begin < queries[i].end;
    begin = sees_any ? min(begin, queries[i].begin) : begin;
    end = sees_any ? max(end, queries[i].end) : end;
  }
  const struct Span span = {min(begin, end), end};
  return span;
}

// Turns a query's products with `count` keys, `step` apart, into scores. The query has had
// `scale_before` already. A key that it does not see gets minus infinity, and no mask is read for
// it.
void make_scores(float* scores, int count, const struct Query* query, uint first, uint step,
                 const struct AttentionTerms* a, const struct Operands* in) {
#define KEY(j) (first + (j)*step)
#define IS_SEEN(j) (KEY(j) - query->begin < query->end - query->begin)
  EACH(j, count) scores[j] *= a->scale_after;
  if (HAS_CAP(a)) {
    EACH(j, count) scores[j] = a->cap * tanh(scores[j] / a->cap);
  }
  EACH(i, MASKS) {
    const int kind = MASK_KIND(a, i);
    const uint start = query->masks[i], stride = a->masks[i].at.column_stride;
    if (kind == kNoMask) break;
    if (kind == kBias) {
      GLOBAL const float* biases = (GLOBAL const float*)in->masks[i];
      EACH(j, count) scores[j] += IS_SEEN(j) ? biases[start + KEY(j) * stride] : 0;
    } else {
      EACH(j, count) {
        const bool is_set = (IS_SEEN(j) ? in->masks[i][start + KEY(j) * stride] : 0) != 0;
        scores[j] = is_set == (kind == kHides) ? a->masks[i].fill : scores[j];
      }
    }
  }
  EACH(j, count) scores[j] = IS_SEEN(j) ? scores[j] : -INFINITY;
}

// A softmax so far: the largest score, and the sum of exp(score - that). The sum is 0 if every
// score is minus infinity, and NaN if one is NaN or plus infinity.
struct Softmax {
  float top;
  float sum;
};

float weight_of(float score, float top) { return exp(score - (top == -INFINITY ? 0 : top)); }

float plain_score(const struct Query* query, uint key, const struct AttentionTerms* a,
                  const struct Operands* in) {
  float product = 0;
  EACH_IN_TURN(i, a->depth) {
    product +=
        load_as_float(X_TYPE, in->queries, query->start + i * a->queries.column_stride) *
        a->scale_before *
        load_as_float(OTHER_TYPE, in->keys, key * a->keys.row_stride + i * a->keys.column_stride);
  }
  make_scores(&product, 1, query, key, 0, a, in);
  return product;
}

// One element, with its weights normalized before they meet the values. Without `has_weights`, they
// are all zero.
float plain_result(const struct Query* query, uint column, bool has_weights,
                   const struct AttentionTerms* a, const struct Operands* in) {
  struct Softmax all = {-INFINITY, 0};
  for (uint key = query->begin; has_weights && key < query->end; ++key) {
    const float score = plain_score(query, key, a, in);
    const float top = fmax(all.top, score);
    all.sum = all.sum * weight_of(all.top, top) + weight_of(score, top);
    all.top = top;
  }
  float result = 0;
  for (uint key = query->begin; key < query->end; ++key) {
    const float weight =
        has_weights ? weight_of(plain_score(query, key, a, in), all.top) / all.sum : 0;
    result += weight * load_as_float(OTHER_TYPE, in->values,
                                     key * a->values.row_stride + column * a->values.column_stride);
  }
  return result;
}

// One element, from the sums of its weights and of its weighted values.
//
// If that quotient is not finite, it may be wrong: the weighted sum overflows sooner than the
// result does, and a tile multiplies values that only its other queries see by zero. It is then
// computed again in the plain way.
float result_of(float weighted, float sum, const struct Query* query, uint column,
                const struct AttentionTerms* a, const struct Operands* in) {
  if (query->begin == query->end || (sum == 0 && a->zeroes == kZeroMaskedRows)) return 0;
  const bool has_weights = sum > 0;
  if (!has_weights && a->zeroes != kZeroNanWeights) return NAN;
  if (has_weights && isfinite(weighted / sum)) return weighted / sum;
  return plain_result(query, column, has_weights, a, in);
}
