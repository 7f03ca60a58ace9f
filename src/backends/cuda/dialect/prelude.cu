// The kernels' dialect (see gpu/kernels/common.cl), in CUDA C++.

// Told of no number of blocks, the compiler saves registers at the price of latency. At batch 1
// there are seldom enough threads for that to pay.
#ifndef REGISTERS
#define REGISTERS 128
#endif
#define BOUNDS __launch_bounds__(GROUP, GROUP* REGISTERS < 65536 ? 65536 / (GROUP * REGISTERS) : 1)
#define KERNEL extern "C" __global__ BOUNDS void
#define GLOBAL
#define LOCAL
#define LOCAL_ARRAY __shared__

#define INPUT(name) const uchar* name##_data
#define OUTPUT(name) uchar* name##_data
#define HAS(name) (name##_data != 0)
#define IN(T, name) ((const T*)name##_data)
#define OUT(T, name) ((T*)name##_data)

#define ITEM threadIdx.x
#define GROUP_INDEX blockIdx.x
#define GLOBAL_INDEX (blockIdx.x * GROUP + threadIdx.x)
#define BARRIER() __syncthreads()
#define GLOBAL_BARRIER() __syncthreads()
#define MULTIPLY_ADD fma

#if __CUDA_ARCH__ >= 900
// In this order, launches run one ahead. Any more only crowd the multiprocessors.
#define BEGIN() wait_for_predecessors(), let_dependents_start()
#else
#define BEGIN()
#endif

#define INFINITY as_float(0x7f800000)
#define NAN as_float(0x7fc00000)
#define FLT_MAX 0x1.fffffep127f
#define M_SQRT1_2_F 0.70710678f
#define INT_MAX 0x7fffffff
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffu

#define as_float reinterpreted<float>
#define as_uint reinterpreted<uint>
#define as_long reinterpreted<long>
#define as_uchar4 reinterpreted<uchar4>
#define as_int4 reinterpreted<int4>
#define as_uint4 reinterpreted<uint4>
#define as_float4 reinterpreted<float4>
#define convert_char4 converted<char>
#define convert_int4 converted<int>
#define convert_float4 converted<float>
#define convert_float_rte (float)
#define convert_int_sat __float2int_rz
#define convert_long_sat __float2ll_rz
#define atomic_cmpxchg atomicCAS

#define FOR_VECTORS(f) \
  float4 f(float4 a) { return LANEWISE(float, f); }

FOR_VECTORS(cos)
FOR_VECTORS(erf)
FOR_VECTORS(erfc)
FOR_VECTORS(exp)
FOR_VECTORS(expm1)
FOR_VECTORS(fabs)
FOR_VECTORS(log)
FOR_VECTORS(rint)
FOR_VECTORS(rsqrt)
FOR_VECTORS(sin)
FOR_VECTORS(sqrt)
FOR_VECTORS(tanh)

#define FOR_PAIRS(T, f)                                                   \
  Vector<T> f(Vector<T> a, Vector<T> b) {                                 \
    return Vector<T>(f(a.x, b.x), f(a.y, b.y), f(a.z, b.z), f(a.w, b.w)); \
  }

FOR_PAIRS(float, fmin)
FOR_PAIRS(float, fmax)
FOR_PAIRS(int, min)

float4 fma(float4 a, float4 b, float4 c) {
  return float4(fma(a.x, b.x, c.x), fma(a.y, b.y, c.y), fma(a.z, b.z, c.z), fma(a.w, b.w, c.w));
}

long clamp(long x, long low, long high) { return min(max(x, low), high); }
float clamp(float x, float low, float high) { return fmin(fmax(x, low), high); }
float4 clamp(float4 x, float low, float high) { return fmin(fmax(x, low), high); }
