// The dense product of short_sums.h, with PLAIT_TABLE naming the table that it fills.

#include "backends/cpu/kernels/short_sums.h"
#include "backends/cpu/kernels/staging.h"

namespace plait::cpu {

constinit const ProductKernels PLAIT_TABLE{
    .lanes = kLanes,
    .panel_vectors = kRunVectors,
    .depth = kByteDepth,
    .input_offset = kByteOffset,
    .dense = product<int8_t, kRunVectors, RunTile>,
    .stage = stage,
    .window_sums = window_sums,
    .plan_runs = plan_runs,
    .dense_abreast = product_abreast,
};

}  // namespace plait::cpu
