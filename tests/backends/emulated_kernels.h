// The AVX-VNNI kernels, compiled with SIMDe's emulation of their dot product, so that any machine
// with AVX2 can check their results.
#pragma once

#include "backends/cpu/kernels/block_table.h"

namespace plait::cpu {

extern const ProductKernels kEmulatedVnniKernels;
extern const BlockKernels kEmulatedVnniBlockKernels;

}  // namespace plait::cpu
