// Layer normalization, in float32. A work-group takes one row. An item reads just the blocks that
// it writes, so the output may take the input's place. The host defines:
//
//   HELD            how many blocks an item keeps in registers, or 0 if each pass reads them again
//   ALIGNED_INPUT   1 if every block of every operand is whole, and lies on a multiple of its size
//   CENTRES         0 for a root-mean-square norm
//   HAS_CONSTANTS   1 if gamma and beta are constants, as far as they are present

#define FIRST_OF(i) (4 * (ITEM + (i)*GROUP))
#define COUNT_OF(i) (rows.length - (int)FIRST_OF(i))
#define LOAD(type, data, i) load_block(type, data, FIRST_OF(i), COUNT_OF(i), ALIGNED_INPUT)
#define LOAD_GAMMA(i) (HAS(gamma) ? LOAD(kF32, IN(uchar, gamma), i) : SPLAT(float4, 1))
#define LOAD_BETA(i) (HAS(beta) ? LOAD(kF32, IN(uchar, beta), i) : SPLAT(float4, 0))

#if HELD
#define EACH_BLOCK(i) EACH(i, HELD) if (COUNT_OF(i) > 0)
#define BLOCK(i) kept[i]
#else
#define EACH_BLOCK(i) for (uint i = 0; FIRST_OF(i) < rows.length; ++i)
#define BLOCK(i) LOAD(X_TYPE, row, i)
#endif

float sum_of(float4 v, int count) {
  if (ALIGNED_INPUT || count >= 4) return (v.x + v.y) + (v.z + v.w);
  return v.x + (count > 1 ? v.y : 0) + (count > 2 ? v.z : 0);
}

// Sets `result` to the row's mean of `terms`, which may depend on the block `i`. A few terms need
// no compensation.
#define TAKE_MEAN(result, terms)                               \
  {                                                            \
    struct Total total = {0, 0};                               \
    EACH_BLOCK(i) {                                            \
      const float term = sum_of(terms, COUNT_OF(i));           \
      if (HELD) total.sum += term;                             \
      if (!HELD) add_to(&total, term);                         \
    }                                                          \
    result = combined(total.sum, false, shares) / rows.length; \
  }

float4 squared(float4 v) { return v * v; }

KERNEL layer_norm(uint count, INPUT(x), INPUT(gamma), INPUT(beta), float epsilon,
                  RESULT_PARAMETERS) {
  LOCAL_ARRAY float shares[SHARES];
  GLOBAL const uchar* row = IN(uchar, x) + (size_t)GROUP_INDEX * rows.length * SIZE_OF(X_TYPE);
#if HELD && HAS_CONSTANTS
  float4 gammas[HELD], betas[HELD];
  EACH_BLOCK(i) gammas[i] = LOAD_GAMMA(i), betas[i] = LOAD_BETA(i);
#define GAMMA(i) gammas[i]
#define BETA(i) betas[i]
#else
#define GAMMA LOAD_GAMMA
#define BETA LOAD_BETA
#endif
  BEGIN();
  const float first = load_one(X_TYPE, row, 0);
#if HELD
  float4 kept[HELD];
  EACH(i, HELD) kept[i] = COUNT_OF(i) > 0 ? LOAD(X_TYPE, row, i) : SPLAT(float4, 0);
#endif

  // A power of two brings the squares into float32's range.
  float size = sqrt(fabs(epsilon));
  EACH_BLOCK(i) {
    const float4 sizes = fabs(BLOCK(i));
    size = fmax(size, fmax(fmax(sizes.x, sizes.y), fmax(sizes.z, sizes.w)));
  }
  size = combined(size, true, shares);
  const float unit = size > 0x1p48f ? 0x1p-76f : size < 0x1p-40f ? 0x1p80f : 1;

  // The mean is kept in two parts, so that a flat row loses all of it.
  float rough = 0, rest = 0, spread = 0;
#define CENTRED(i) (BLOCK(i) * unit - rough - rest)
  if (CENTRES) {
    TAKE_MEAN(rough, BLOCK(i) * unit)
    if (may_be_flat(rough, first * unit)) rough = first * unit;
    TAKE_MEAN(rest, BLOCK(i) * unit - rough)
  }
  TAKE_MEAN(spread, squared(CENTRED(i)))
  spread += epsilon * unit * unit;

  const float factor = spread == 0 && epsilon > 0 ? 0 : rsqrt(spread);
  EACH_BLOCK(i) {
    write_block(CENTRED(i) * factor * GAMMA(i) + BETA(i), GROUP_INDEX * rows.pitch + FIRST_OF(i),
                COUNT_OF(i), ALIGNED_INPUT, RESULT);
  }
}
