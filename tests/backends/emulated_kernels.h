// Kernels whose special instructions are emulated, so that any machine with AVX2 can check their
// results: AVX-VNNI's by SIMDe, and the others by emulated_bfloat16.h.
#pragma once

#include "backends/cpu/kernels/block_table.h"
#include "backends/cpu/kernels/gathered/table.h"

namespace plait::cpu {

extern const ProductKernels kEmulatedVnniKernels;
extern const BlockKernels kEmulatedVnniBlockKernels;
extern const GatheredForms kEmulatedGatheredKernels;

}  // namespace plait::cpu
