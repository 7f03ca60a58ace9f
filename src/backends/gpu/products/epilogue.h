// A product's epilogue: the bias, activation, residual and function that follow its sum.
#pragma once

#include "backends/gpu/job.h"

namespace plait::gpu {

struct Epilogue {
  static constexpr int kNoFunction = -1;

  EpilogueTerms terms{};
  Input bias;
  Input factors;
  Input residual;
  Input table;
  int function = kNoFunction;  // the value of FUNCTION in epilogue.cl
};

Epilogue epilogue_of(const Job& job, int64_t channels);

}  // namespace plait::gpu
