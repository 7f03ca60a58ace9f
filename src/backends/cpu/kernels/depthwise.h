// Some rows of a depthwise convolution, by whichever micro-kernel suits the type and the window.
#pragma once

#include "backends/cpu/kernels/depthwise_sliding.h"
#include "backends/cpu/kernels/depthwise_strips.h"

namespace plait::cpu {
namespace {

template <class T, int Depth = kDepth<T>>
void depthwise(const DepthwiseArgs& args) {
  if constexpr (kIsQuantized<T>) {
    const auto is = [&](int size, int stride) {
      return args.height == size && args.size == size && args.stride == stride &&
             (stride == 1 || args.dilation == 1);
    };
    if (is(3, 1)) return slide_windows<T, Depth, 3, 1>(args, args.first_channel);
    if (is(3, 2)) return slide_windows<T, Depth, 3, 2>(args, args.first_channel);
    if (is(5, 1)) return slide_windows<T, Depth, 5, 1>(args, args.first_channel);
    if (is(5, 2)) return slide_windows<T, Depth, 5, 2>(args, args.first_channel);
  }
  compute_strips<T, Depth>(args);
}

}  // namespace
}  // namespace plait::cpu
