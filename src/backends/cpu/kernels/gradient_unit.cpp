// The steps of backpropagation that are not ordinary operations. Compiled once for each instruction
// set, with PLAIT_TABLE naming the table that it fills.

#include "backends/cpu/kernels/gradients.h"

namespace plait::cpu {

constinit const GradientKernels PLAIT_TABLE{.add_outer_products = add_outer_products,
                                            .add_depthwise_products = add_depthwise_products,
                                            .add_at_maxima = add_at_maxima,
                                            .pass_within = pass_within};

}  // namespace plait::cpu
