// What a device with warps adds to the dialect. See gpu/kernels/common.cl.

#define HAS_WARPS 1

#define LOCAL_POOL local_pool
#define WARP_BARRIER() __syncwarp()
#define SUBGROUP_BARRIER(index, items) numbered_barrier(1 + (index), items)
#define PREFETCH prefetch_line

float exchanged(float value, int lanes) { return __shfl_xor_sync(~0u, value, lanes); }

float4 native_exp(float4 a) { return LANEWISE(float, __expf); }
float4 native_recip(float4 a) {
  return float4(__fdividef(1, a.x), __fdividef(1, a.y), __fdividef(1, a.z), __fdividef(1, a.w));
}

#define CLUSTER_KERNEL(size) extern "C" __global__ __cluster_dims__(size, 1, 1) BOUNDS void
#define CLUSTER_BARRIER cluster_barrier

#if __CUDA_ARCH__ >= 800
void start_copy(uint4* to, const void* from, bool is_real) {
  copy_async(to, from, is_real ? 16 : 0);
}
#define END_BATCH commit_async
#define WAIT_FOR_BATCHES(left) wait_async<left>()
#else
void start_copy(uint4* to, const void* from, bool is_real) {
  *to = is_real ? *(const uint4*)from : uint4(0);
}
#define END_BATCH()
#define WAIT_FOR_BATCHES(left)
#endif

// The tensor cores would cut the last 13 bits off. What could round up to infinity is left to that,
// and a NaN is made one that survives it.
uint rounded_to_tf32(uint bits) {
  return fabs(as_float(bits)) < 0x1p127f ? bits + 0x1000 : as_uint(as_float(bits) + 0.0f);
}
uint4 fragment_as_tf32(uint4 a) { return LANEWISE(uint, rounded_to_tf32); }

#if __CUDA_ARCH__ >= 800
#define multiply_float16 mma_float16
#define multiply_int8 mma_int8
#else
void multiply_float16(float4& sums, uint4 a, uint b0, uint b1) {
  mma_float16_16x8(sums, a.x, a.y, b0);
  mma_float16_16x8(sums, a.z, a.w, b1);
}

void multiply_int8(int4& sums, uint4 a, uint b0, uint b1) {
  mma_int8_8x16(sums.x, sums.y, a.x, b0);
  mma_int8_8x16(sums.z, sums.w, a.y, b0);
  mma_int8_8x16(sums.x, sums.y, a.z, b1);
  mma_int8_8x16(sums.z, sums.w, a.w, b1);
}
#endif
#define multiply_bfloat16 mma_bfloat16
#define multiply_tf32 mma_tf32
