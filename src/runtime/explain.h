// What became of each operator of the model file.
#pragma once

#include "runtime/compile.h"

namespace plait {

struct OperatorFate {
  Origin origin;
  std::string backend;  // empty if nothing of it is left to run: it was constant, or unused
  std::string reason;
};

// The placement's choice, unless the Plan for the declared shapes departs from it.
const Choice& final_choice(const Program& program, GraphId graph, OperationId id);

// In the file's order.
std::vector<OperatorFate> explain(const Model& model, const Program& program);

// The file's operators that a step computes, the main one first.
std::vector<Origin> origins_of(const Plan& plan, const PlannedStep& step);

}  // namespace plait
