// The gathered products of one instruction set, with PLAIT_TABLE naming the table that it fills.

#if defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)
#include "backends/cpu/kernels/gathered/bfloat16.h"
#include "backends/cpu/kernels/gathered/float16.h"
#elif defined(__AVX512F__) || defined(PLAIT_EMULATED_BFLOAT16)
#include "backends/cpu/kernels/gathered/amx.h"
#endif
#include "backends/cpu/kernels/gathered/floats.h"

namespace plait::cpu {

constinit const GatheredForms PLAIT_TABLE {
#ifdef __ARM_FEATURE_FP16_VECTOR_ARITHMETIC
  .bfloat16 = &kKernelsOf<BrainForm>, .float16 = &kKernelsOf<HalfForm>,
#else
#ifdef PLAIT_X86
  .paired = &kKernelsOf<FloatForm<float>>,
#endif
  .widened_bfloat16 = &kWideningKernels<BrainBits>, .widened_float16 = &kWideningKernels<HalfBits>,
#endif
#if defined(__AVX512F__) || defined(PLAIT_EMULATED_BFLOAT16)
  .bfloat16 = &kKernelsOf<BrainForm>, .amx_bfloat16 = &kMatrixKernelsOf<BrainMatrixForm>,
  .amx_int8 = &kMatrixKernelsOf<ByteMatrixForm>,
#endif
};

}  // namespace plait::cpu
