// Which table of kernels a dense product gets. That may depend on the values of its weights.
#pragma once

#include "backends/cpu/job.h"

namespace plait::cpu {

struct KernelChoice {
  const ProductKernels& kernels;
  bool has_long_runs = false;  // of short_sums.h, which then is at its best
  // While this is held, other Plans need not look at the weights, whose pages have been released.
  std::shared_ptr<const void> verdict;
  const GatheredKernels* gathered = nullptr;  // if so, it takes the place of `kernels.dense`
  bool may_pair = false;

  static KernelChoice of(const Job& job, const ConvGeometry& conv);
};

}  // namespace plait::cpu
