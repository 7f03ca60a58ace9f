#include "backends/cpu/instruction_sets.h"

namespace plait::cpu {

std::vector<InstructionSet> usable_instruction_sets() {
  std::vector<InstructionSet> sets;
#if defined(__x86_64__)
  // These also check that the operating system saves the wide registers.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (avx512 && __builtin_cpu_supports("avx512vnni")) {
    sets.push_back({"avx512-vnni", &kAvx512VnniKernels});
  }
  if (avx2) sets.push_back({"avx2", &kAvx2Kernels});
#endif
  sets.push_back({"baseline", &kBaselineKernels});
  return sets;
}

}  // namespace plait::cpu
