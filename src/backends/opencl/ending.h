// What follows a product's sum, as its kernels take it.
#pragma once

#include "backends/opencl/job.h"

namespace plait::opencl {

struct Ending {
  static constexpr int kNoFunction = -1;

  Epilogue epilogue{};
  Input bias;
  Input factors;
  Input residual;
  Input table;
  int function = kNoFunction;  // the value of FUNCTION in epilogue.cl
};

Ending ending_of(const Job& job, int64_t channels);

}  // namespace plait::opencl
