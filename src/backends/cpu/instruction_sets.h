// Chooses tables of kernels when the program runs, so that one build serves every machine.
#pragma once

#include <string>
#include <vector>

#include "backends/cpu/kernels/block_table.h"
#include "backends/cpu/kernels/gathered/table.h"
#include "backends/cpu/kernels/gradient_table.h"
#include "backends/cpu/kernels/sampling_table.h"
#include "graph/dtype.h"

namespace plait::cpu {

struct InstructionSet {
  // The products of one type, and maybe the same on vectors half as wide.
  struct Products {
    const ProductKernels* whole;
    const ProductKernels* half = nullptr;
    // Only a dense product, which is the faster one if most weights are near zero.
    const ProductKernels* for_small_weights = nullptr;
  };

  // Any may be null. Each suits the whole vectors of the ordinary product for its input.
  struct Gathered {
    const GatheredKernels* bfloat16 = nullptr;
    const GatheredKernels* float16 = nullptr;
    const GatheredKernels* paired = nullptr;  // only where the cores gain by that
    const GatheredKernels* int8 = nullptr;
  };

  const char* name;
  const Kernels* kernels;
  Products f32;
  Products i8;
  Products i16;
  const BlockKernels* blocks;
  const SamplingKernels* sampling;
  const GradientKernels* gradients;
  Gathered gathered;
  // The time that an operation on a half vector takes, in percent of one on a whole vector.
  int half_cost = 100;

  // Those that waste the least on idle lanes, for so many output channels.
  const ProductKernels& products(DType input, int64_t channels) const;
};

// Those that this machine can run, best first.
std::vector<InstructionSet> usable_instruction_sets();

}  // namespace plait::cpu
