#include "backends/cpu/instruction_sets.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

#include "base/arithmetic.h"

namespace plait::cpu {
namespace {

#if defined(__aarch64__)
constexpr const char* kBaselineName = "neon";
#else
constexpr const char* kBaselineName = "baseline";
#endif

InstructionSet baseline_with(const char* name, const ProductKernels& i8,
                             const BlockKernels& blocks) {
  return {name,    &kBaselineKernels,        {&kBaselineF32Kernels}, {&i8}, {&kBaselineI16Kernels},
          &blocks, &kBaselineSamplingKernels};
}

#if defined(__x86_64__)

bool has_avx_vnni() {
  unsigned features = 0;
  unsigned unused = 0;
  __get_cpuid_count(7, 1, &features, &unused, &unused, &unused);
  return (features & bit_AVXVNNI) != 0;
}

#ifdef PLAIT_AVX512

// Half, and a little for the loads and instructions that are no fewer. So half vectors win up to 40
// channels, where they spare a sixth of the lanes or more.
constexpr int kSplitHalfCost = 58;

// AMD's family 19h, Zen 4, runs a 512-bit operation as two halves.
bool splits_vectors() {
  unsigned signature = 0;
  unsigned unused = 0;
  __get_cpuid(1, &signature, &unused, &unused, &unused);
  return __builtin_cpu_is("amd") && (signature >> 8 & 0xf) + (signature >> 20 & 0xff) == 0x19;
}

void add_avx512_sets(std::vector<InstructionSet>& sets) {
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
  if (avx512 && __builtin_cpu_supports("avx512vnni")) {
    sets.push_back({"avx512-vnni",
                    &kAvx512Kernels,
                    {&kAvx512F32Kernels, &kAvx512HalfF32Kernels},
                    {&kAvx512VnniI8Kernels, &kAvx512HalfI8Kernels},
                    {&kAvx512VnniI16Kernels},
                    &kAvx512VnniBlockKernels,
                    &kAvx512SamplingKernels,
                    splits_vectors() ? kSplitHalfCost : 100});
  }
  if (avx512) {
    sets.push_back({"avx512",
                    &kAvx512Kernels,
                    {&kAvx512F32Kernels},
                    {&kAvx512I8Kernels},
                    {&kAvx512I16Kernels},
                    &kAvx512BlockKernels,
                    &kAvx512SamplingKernels});
  }
}

#else

void add_avx512_sets(std::vector<InstructionSet>& /*sets*/) {}

#endif

// These checks also make sure that the operating system saves the wide registers.
void add_x86_sets(std::vector<InstructionSet>& sets) {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2")) {
    return;
  }
  add_avx512_sets(sets);
  if (has_avx_vnni()) {
    sets.push_back({"avx-vnni",
                    &kAvx2Kernels,
                    {&kAvx2F32Kernels},
                    {&kAvxVnniI8Kernels},
                    {&kAvx2I16Kernels},
                    &kAvxVnniBlockKernels,
                    &kAvx2SamplingKernels});
  }
  sets.push_back({"avx2",
                  &kAvx2Kernels,
                  {&kAvx2F32Kernels},
                  {.whole = &kAvx2I8Kernels, .for_small_weights = &kAvx2ShortSumKernels},
                  {&kAvx2I16Kernels},
                  &kAvx2BlockKernels,
                  &kAvx2SamplingKernels});
}

#elif defined(__aarch64__)

// Linux reports only what every core has.
void add_arm_sets(std::vector<InstructionSet>& sets) {
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) == 0) return;
  if ((getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0)
    sets.push_back(baseline_with("neon-i8mm", kI8mmI8Kernels, kI8mmBlockKernels));
  sets.push_back(baseline_with("neon-dotprod", kDotprodI8Kernels, kDotprodBlockKernels));
}

#endif

}  // namespace

const ProductKernels& InstructionSet::products(DType input, int64_t channels) const {
  const Products& tables = input == DType::i8 ? i8 : input == DType::i16 ? i16 : f32;
  const auto vectors = [&](const ProductKernels* table) {
    return divide_up<int64_t>(channels, table->lanes);
  };
  const bool halves_win =
      tables.half != nullptr && vectors(tables.half) * half_cost <= vectors(tables.whole) * 100;
  return halves_win ? *tables.half : *tables.whole;
}

std::vector<InstructionSet> usable_instruction_sets() {
  std::vector<InstructionSet> sets;
#if defined(__x86_64__)
  add_x86_sets(sets);
#elif defined(__aarch64__)
  add_arm_sets(sets);
#endif
  sets.push_back(baseline_with(kBaselineName, kBaselineI8Kernels, kBaselineBlockKernels));
  return sets;
}

}  // namespace plait::cpu
