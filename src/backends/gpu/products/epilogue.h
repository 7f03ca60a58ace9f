// A product's epilogue: the bias, activation, residual and function that follow its sum, and the
// output that it all goes to.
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
  DType residual_type = DType::f32;
  CheckedOutput y;

  // All that epilogue.cl needs but the alignment.
  std::string definitions() const;
  // The line of source that defines TERMS. Quantized layers would share no program, and get none.
  std::string terms_definition() const;
  bool is_aligned(const LaunchList& launches) const;

  // Launches a kernel that ends in the EPILOGUE_PARAMETERS.
  template <class... Args>
  void launch(LaunchList& launches, const Kernel& kernel, int64_t results,
              const Args&... first) const {
    launches.add(kernel, results, first..., terms, bias, factors, table, residual, y);
  }
};

Epilogue epilogue_of(const Job& job, int64_t channels);

// If so, a kernel may read them before its BEGIN().
bool has_constant_weights_and_bias(const Node& product);

}  // namespace plait::gpu
