#include "backends/cpu/instruction_sets.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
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

// For a processor without 16-bit arithmetic.
InstructionSet::Gathered widening(const GatheredForms& forms, bool gains_by_pairs) {
  return {forms.widened_bfloat16, forms.widened_float16, gains_by_pairs ? forms.paired : nullptr};
}

InstructionSet baseline_with(const char* name, const ProductKernels& i8,
                             const BlockKernels& blocks) {
  return {name,
          &kBaselineKernels,
          {&kBaselineF32Kernels},
          {&i8},
          {&kBaselineI16Kernels},
          &blocks,
          &kBaselineSamplingKernels,
          &kBaselineGradientKernels,
          widening(kBaselineGatheredKernels, false)};
}

#if defined(__x86_64__)

// CPUID's leaf 7.
struct ExtendedFeatures {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;

  explicit ExtendedFeatures(unsigned part) { __get_cpuid_count(7, part, &eax, &ebx, &ecx, &edx); }
};

bool has_avx_vnni() { return (ExtendedFeatures(1).eax & bit_AVXVNNI) != 0; }

// Zen 3 and Zen 4 are 19h. For other makers it is 0.
unsigned amd_family() {
  unsigned signature = 0;
  unsigned unused = 0;
  __get_cpuid(1, &signature, &unused, &unused, &unused);
  return __builtin_cpu_is("amd") ? (signature >> 8 & 0xf) + (signature >> 20 & 0xff) : 0;
}

// Two vector adders, which work beside the two multipliers.
bool has_spare_adders() { return amd_family() >= 0x19; }

#ifdef PLAIT_AVX512

// Half, and a little for the loads and instructions that are no fewer. So half vectors win up to 40
// channels, where they spare a sixth of the lanes or more.
constexpr int kSplitHalfCost = 58;

// Zen 4 runs a 512-bit operation as two halves.
bool splits_vectors() { return amd_family() == 0x19; }

// Linux saves the tile registers only for a process that has asked for them.
bool may_use_amx() {
  constexpr unsigned kTileBfloat16AndInt8 = 1U << 24 | 1U << 22 | 1U << 25;
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return (ExtendedFeatures(0).edx & kTileBfloat16AndInt8) == kTileBfloat16AndInt8 &&
         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

// Each adds to the one before, and goes in front of it.
void add_avx512_sets(std::vector<InstructionSet>& sets) {
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
      !__builtin_cpu_supports("avx512cd") || !__builtin_cpu_supports("avx512dq") ||
      !__builtin_cpu_supports("avx512vl")) {
    return;
  }
  const GatheredForms& forms = kAvx512GatheredKernels;
  InstructionSet set{"avx512",
                     &kAvx512Kernels,
                     {&kAvx512F32Kernels},
                     {&kAvx512I8Kernels},
                     {&kAvx512I16Kernels},
                     &kAvx512BlockKernels,
                     &kAvx512SamplingKernels,
                     &kAvx512GradientKernels,
                     widening(forms, has_spare_adders())};
  const auto add_as = [&](const char* name) {
    set.name = name;
    sets.insert(sets.begin(), set);
  };
  add_as("avx512");
  if (!__builtin_cpu_supports("avx512vnni")) return;
  set.f32.half = &kAvx512HalfF32Kernels;
  set.i8 = {&kAvx512VnniI8Kernels, &kAvx512HalfI8Kernels};
  set.i16 = {&kAvx512VnniI16Kernels};
  set.blocks = &kAvx512VnniBlockKernels;
  set.half_cost = splits_vectors() ? kSplitHalfCost : 100;
  add_as("avx512-vnni");
  if ((ExtendedFeatures(1).eax & bit_AVX512BF16) == 0) return;
  // Intel's cores have that dot product too, but it is slower there than float32.
  if (__builtin_cpu_is("amd")) {
    set.gathered.bfloat16 = forms.bfloat16;
    add_as("avx512-bf16");
  }
  if (!may_use_amx()) return;
  set.gathered.bfloat16 = forms.amx_bfloat16;
  set.gathered.int8 = forms.amx_int8;
  add_as("amx");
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
  const InstructionSet::Gathered gathered = widening(kAvx2GatheredKernels, has_spare_adders());
  if (has_avx_vnni()) {
    sets.push_back({"avx-vnni",
                    &kAvx2Kernels,
                    {&kAvx2F32Kernels},
                    {&kAvxVnniI8Kernels},
                    {&kAvx2I16Kernels},
                    &kAvxVnniBlockKernels,
                    &kAvx2SamplingKernels,
                    &kAvx2GradientKernels,
                    gathered});
  }
  sets.push_back({"avx2",
                  &kAvx2Kernels,
                  {&kAvx2F32Kernels},
                  {.whole = &kAvx2I8Kernels, .for_small_weights = &kAvx2ShortSumKernels},
                  {&kAvx2I16Kernels},
                  &kAvx2BlockKernels,
                  &kAvx2SamplingKernels,
                  &kAvx2GradientKernels,
                  gathered});
}

#elif defined(__aarch64__)

// Linux reports only what every core has.
void add_arm_sets(std::vector<InstructionSet>& sets) {
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) == 0) return;
  const auto add = [&](InstructionSet set, bool has_bfloat16) {
    if ((getauxval(AT_HWCAP) & HWCAP_ASIMDHP) != 0)
      set.gathered.float16 = kArmv82GatheredKernels.float16;
    if (has_bfloat16) set.gathered.bfloat16 = kArmv82GatheredKernels.bfloat16;
    sets.push_back(set);
  };
  if ((getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0) {
    add(baseline_with("neon-i8mm", kI8mmI8Kernels, kI8mmBlockKernels),
        (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0);
  }
  add(baseline_with("neon-dotprod", kDotprodI8Kernels, kDotprodBlockKernels), false);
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
