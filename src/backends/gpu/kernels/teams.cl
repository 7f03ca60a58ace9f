// Combining a value from every item of a work-group, whose size is a power of two.

// The result is in every item, and is made in a fixed order. `shares` has room for SHARES values,
// and is free again afterwards. The largest ignores NaN.
float combined(float own, bool takes_largest, LOCAL float* shares) {
#define COMBINE(a, b) (takes_largest ? fmax(a, b) : (a) + (b))
#ifdef HAS_WARPS
  EACH(step, 5) own = COMBINE(own, exchanged(own, 1 << step));
  if (GROUP == 32) return own;
  if (ITEM % 32 == 0) shares[ITEM / 32] = own;
  BARRIER();
  float all = shares[0];
  EACH(warp, GROUP / 32 - 1) all = COMBINE(all, shares[warp + 1]);
#else
  shares[ITEM] = own;
  for (uint distance = GROUP / 2; distance > 0; distance /= 2) {
    BARRIER();
    if (ITEM < distance) shares[ITEM] = COMBINE(shares[ITEM], shares[ITEM + distance]);
  }
  BARRIER();
  const float all = shares[0];
#endif
  BARRIER();
  return all;
}

// The same for sums of blocks, but only the first item gets the result.
float4 summed_blocks(float4 own, LOCAL float4* shares) {
#ifdef HAS_WARPS
  EACH(step, 5) {
    own += VECTOR(float4, exchanged(own.x, 1 << step), exchanged(own.y, 1 << step),
                  exchanged(own.z, 1 << step), exchanged(own.w, 1 << step));
  }
  if (GROUP == 32) return own;
  if (ITEM % 32 == 0) shares[ITEM / 32] = own;
  BARRIER();
  EACH(warp, GROUP / 32 - 1) own += shares[warp + 1];
#else
  shares[ITEM] = own;
  for (uint distance = GROUP / 2; distance > 0; distance /= 2) {
    BARRIER();
    if (ITEM < distance) shares[ITEM] = own = own + shares[ITEM + distance];
  }
#endif
  BARRIER();
  return own;
}

#ifdef HAS_WARPS
#define SHARES (GROUP / 32)
#else
#define SHARES GROUP
#endif
