// What CUDA C++ has without any include, for a host compiler.
#pragma once

#include "machine.h"

// NOLINTBEGIN
using size_t = unsigned long;

static const simulated::Machine* machine;

#define __global__
#define __launch_bounds__(threads, blocks)
#define __cluster_dims__(x, y, z)
#define __shared__ static
#define threadIdx (machine->thread->index)
#define blockIdx (machine->thread->block)
#define memcpy __builtin_memcpy
#define isnan __builtin_isnan
#define isfinite __builtin_isfinite

#define FROM_LIBM(name) \
  inline float name(float x) { return __builtin_##name##f(x); }
FROM_LIBM(cos)
FROM_LIBM(erf)
FROM_LIBM(erfc)
FROM_LIBM(exp)
FROM_LIBM(expm1)
FROM_LIBM(fabs)
FROM_LIBM(log)
FROM_LIBM(rint)
FROM_LIBM(sin)
FROM_LIBM(sqrt)
FROM_LIBM(tanh)
inline float __expf(float x) { return exp(x); }
inline float __fdividef(float a, float b) { return a / b; }
inline float rsqrt(float x) { return 1 / sqrt(x); }
inline float fmin(float a, float b) { return __builtin_fminf(a, b); }
inline float fmax(float a, float b) { return __builtin_fmaxf(a, b); }
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }

#define EXTREMES(T, A, B)                                \
  inline T min(A a, B b) { return T(a) < T(b) ? a : b; } \
  inline T max(A a, B b) { return T(a) > T(b) ? a : b; }
EXTREMES(int, int, int)
EXTREMES(long, long, long)
EXTREMES(unsigned, unsigned, unsigned)
EXTREMES(unsigned, unsigned, int)
EXTREMES(unsigned, int, unsigned)

inline long __float2ll_rz(float x) {
  return x >= 0x1p63f ? __LONG_MAX__ : x <= -0x1p63f ? -__LONG_MAX__ - 1 : long(x);
}
inline int __float2int_rz(float x) { return min(max(__float2ll_rz(x), -1L << 31), (1L << 31) - 1); }

inline int atomicCAS(int* at, int expected, int value) {
  return __sync_val_compare_and_swap(at, expected, value);
}

inline void __syncthreads() { machine->wait(simulated::Scope::block, 0, 0); }
inline void __syncwarp() { machine->wait(simulated::Scope::warp, 0, 32); }

inline float __shfl_xor_sync(unsigned, float value, int lanes) {
  unsigned bits;
  memcpy(&bits, &value, 4);
  memcpy(&value, machine->gather(&bits, 1) + 8 * (threadIdx.x % 32 ^ lanes), 4);
  return value;
}

namespace simulated {

template <auto kKernel>
struct EntryOf;

template <class... Args, void (*kKernel)(Args...)>
struct EntryOf<kKernel> {
  static constexpr unsigned kBytes[] = {sizeof(Args)...};

  // Braces have their arguments evaluated in order.
  struct Call {
    Call(Args... args) { kKernel(args...); }
  };

  static void run(const Machine* on, void** arguments) {
    machine = on;
    Call{*static_cast<Args*>(*arguments++)...};
  }

  static constexpr Entry in_clusters_of(unsigned size) {
    return {run, size, sizeof...(Args), kBytes};
  }
};

}  // namespace simulated
// NOLINTEND
