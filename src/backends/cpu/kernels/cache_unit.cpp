// The products of attention. Compiled once for each instruction set, with PLAIT_TABLE
// naming the table that it fills.

#include "backends/cpu/kernels/panel_edges.h"
#include "backends/cpu/kernels/unpacked.h"

namespace plait::cpu {

constinit const CacheKernels PLAIT_TABLE{
    .f32 = {multiply_unpacked<float, ByColumns>, multiply_unpacked<float, ByRows>},
    .f16 = {multiply_unpacked<HalfBits, ByColumns>, multiply_unpacked<HalfBits, ByRows>},
    .widen_rows = widen_rows,
    .attend_panel = attend_panel<>,
    .open_panel = open_panel,
    .close_panel = close_panel,
};

}  // namespace plait::cpu
