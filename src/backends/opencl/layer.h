// A product with its weights and its ending: which program computes it by a given method, and with
// what launches.
#pragma once

#include "backends/opencl/ending.h"
#include "backends/opencl/weights.h"

namespace plait::opencl {

class Layer {
 public:
  Layer(const Job& job, const ConvGeometry& conv, bool transposed = false);

  // This pointwise layer, computing its own input by a depthwise one whose weights are constant
  // and that has no residual. Only a tiled method will do for it.
  Layer after(const Layer& depthwise) const;

  const Problem& problem() const { return problem_; }
  // Whether the driver allows the method's work-groups. Asking builds its program.
  bool can_use(const Method& method) const;
  std::unique_ptr<Step> step(const Method& method) const;

 private:
  // Whether the input, and the output and residual, lie where vectors of four can reach them.
  struct Alignment {
    bool input = true;
    bool output = true;
  };

  // The layer that reads `x_`.
  const Layer& first() const { return inner_ ? *inner_ : *this; }
  int64_t vectors() const { return product_.pixels * weights_.blocks(); }
  int64_t dense_tiles() const;
  bool in_teams() const;
  std::string name(const Method& method) const;

  std::string definitions(Alignment alignment) const;
  std::string shapes() const;
  Variant variant(const Method& method, Alignment alignment) const;
  bool fits(const Method& method, Alignment alignment) const;
  Method stand_in(Alignment alignment) const;
  Kernel kernel(const Method& method, Alignment alignment) const;
  Alignment alignment_in(const Launches& launches) const;
  void record(const Method& chosen, Launches& launches) const;

  Problem problem_;
  PackedWeights weights_;
  Product product_;
  Ending ending_;
  Input x_;
  Output y_;
  StepInfo info_;
  std::shared_ptr<const Layer> inner_;
  Workshop* workshop_;
  const DiskCache* disk_;
  int team_;
};

}  // namespace plait::opencl
