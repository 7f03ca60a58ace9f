// Seeded random products by weights that stay packed, in every encoding and with all that gets
// fused.
#pragma once

#include "runtime/compile.h"
#include "support/array.h"
#include "support/random.h"

namespace plait::test {

class PackedLayer {
 public:
  explicit PackedLayer(uint64_t seed);

  // How a Program's outputs depart from those of `reference`, or "" if they do not.
  std::string faults(const Options& options, const Backends& listed = {}) const;

 private:
  class Maker;

  std::vector<Tensor> outputs(const Options& options, const Backends& listed) const;

  Model model_{"test"};
  std::vector<Tensor> inputs_;
  std::vector<Tensor> expected_;
  double tolerance_ = 2e-5;  // of the largest output
};

}  // namespace plait::test
