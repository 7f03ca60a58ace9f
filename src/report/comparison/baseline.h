// What a model's outputs should be: the reference's, on the graph as the file has it.
#pragma once

#include "execute/observer.h"
#include "report/comparison/compare.h"

namespace plait {

// From a new Session.
std::vector<Tensor> outputs_of(const std::shared_ptr<const Program>& program,
                               const Experiment& experiment, Observer* observer = nullptr);

class Baseline {
 public:
  Baseline(const Model& model, int64_t loop_limit, const Experiment& experiment);

  // By the tolerance alone.
  Judgement judge_strictly(size_t output, const Tensor& actual) const;
  // With the second hearing, for which the whole model runs with every float nudged.
  Judgement judge(size_t output, const Tensor& actual);

 private:
  std::vector<Tensor> nudged_outputs(int trial) const;

  const Experiment& experiment_;
  std::shared_ptr<const Program> program_;
  std::vector<Tensor> expected_;
  std::vector<std::vector<Tensor>> nudged_;  // for each trial, made on first use
};

}  // namespace plait
