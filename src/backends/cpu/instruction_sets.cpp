#include "backends/cpu/instruction_sets.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <array>

#include "base/text.h"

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

std::string processor_name() {
#if defined(__x86_64__)
  std::array<unsigned, 13> words{};  // twelve of text, and a terminator
  for (size_t part = 0; part < 3; ++part) {
    unsigned* to = &words[4 * part];
    __get_cpuid(0x80000002 + part, to, to + 1, to + 2, to + 3);
  }
  if (words[0] != 0) return std::string(trim(reinterpret_cast<const char*>(words.data())));
#endif
  return "host cores";
}

}  // namespace plait::cpu
