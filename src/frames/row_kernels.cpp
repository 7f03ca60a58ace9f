#include "frames/row_kernels.h"

#include <array>

namespace plait::frames {

std::span<const RowKernels* const> usable_row_kernels() {
#if defined(__x86_64__)
  static constexpr std::array kTables{&kAvx2RowKernels, &kBaselineRowKernels};
  return std::span(kTables).subspan(__builtin_cpu_supports("avx2") ? 0 : 1);
#else
  static constexpr std::array kTables{&kBaselineRowKernels};
  return kTables;
#endif
}

}  // namespace plait::frames
