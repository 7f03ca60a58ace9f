// A step of a Plan in the user's terms, as profiles, traces and drawings show it.
#pragma once

#include "plan/plan.h"
#include "report/json.h"

namespace plait {

struct StepSummary {
  std::vector<Origin> operators;  // the file's, the main one first
  std::string kernel;
  std::string backend;
  Shape shape;  // of its first output
  bool is_transfer = false;
  std::vector<std::string> products;  // the types of its operators that multiply by weights

  static StepSummary of(const Plan& plan, const PlannedStep& step, const Backends& backends);

  // Such as "3 CONV_2D + 4 ADD", or "transfer".
  std::string title() const;
  // Such as "CONV_2D", "CONV_2D + DEPTHWISE_CONV_2D" for a chain, or "transfer".
  std::string type() const;
  Json::Members json() const;
};

// Such as "3 CONV_2D".
std::string title_of(const Origin& origin);

}  // namespace plait
