// The error that a step is allowed, when it runs on the reference's inputs.
#pragma once

#include "report/comparison/oracle.h"

namespace plait {

struct StepOutput {
  const Graph& graph;  // the Plan's
  const StepInfo& step;
  TensorId id;
  Tensor value;
};

Judgement judge_alone(const StepOutput& output, const BackendInfo& backend, const Oracle& oracle,
                      double tolerance);

}  // namespace plait
