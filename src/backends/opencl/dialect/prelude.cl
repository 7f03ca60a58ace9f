// The kernels' dialect (see gpu/kernels/common.cl), in OpenCL C 1.2.

// Quantized results have the host's bits only if each multiply and add is rounded by itself.
#pragma OPENCL FP_CONTRACT OFF

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define GLOBAL global
#define LOCAL local
#define LOCAL_ARRAY local

// A buffer cannot be given an offset on the host, so each operand is two parameters.
#define INPUT(name) global const uchar *name##_buffer, ulong name##_offset
#define OUTPUT(name) global uchar *name##_buffer, ulong name##_offset
#define HAS(name) (name##_buffer != 0)
#define IN(T, name) ((global const T*)(name##_buffer + name##_offset))
#define OUT(T, name) ((global T*)(name##_buffer + name##_offset))

#define ITEM ((uint)get_local_id(0))
#define GROUP_INDEX ((uint)get_group_id(0))
#define GLOBAL_INDEX ((uint)get_global_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define BEGIN()
#define PREFETCH(address)

#define VECTOR(T, x, y, z, w) ((T)(x, y, z, w))
#define SPLAT(T, x) ((T)(x))
#define CHOOSE(condition, a, b) ((condition) ? (a) : (b))

#ifdef FP_FAST_FMAF
#define MULTIPLY_ADD fma
#else
#define MULTIPLY_ADD mad
#endif

float from_float16(ushort bits) { return vload_half(0, (const half*)&bits); }

ushort to_float16(float value) {
  ushort bits;
  vstore_half_rte(value, 0, (half*)&bits);
  return bits;
}
