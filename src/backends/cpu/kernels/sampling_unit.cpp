// Filtered resizing, and sampling at the points of a grid. Compiled once for each instruction set,
// with PLAIT_TABLE naming the table that it fills.

#include "backends/cpu/kernels/grid.h"
#include "backends/cpu/kernels/weighing.h"

namespace plait::cpu {

constinit const SamplingKernels PLAIT_TABLE{.weigh = weigh, .sample_grid = sample_grid};

}  // namespace plait::cpu
