#include "report/steps.h"

#include "runtime/explain.h"

namespace plait {

StepSummary StepSummary::of(const Plan& plan, const PlannedStep& step, const Backends& backends) {
  const StepInfo& info = step.info();
  return {origins_of(plan, step), info.kernel, backends[step.backend]->info().name,
          info.outputs.empty() ? Shape() : plan.graph->tensors[info.outputs[0]].shape,
          step.is_transfer()};
}

std::string StepSummary::title() const {
  std::vector<std::string> titles(operators.size());
  std::ranges::transform(operators, titles.begin(), title_of);
  return titles.empty() ? type() : join(titles, " + ");
}

std::string StepSummary::type() const {
  if (is_transfer) return "transfer";
  return operators.empty() ? kernel : operators[0].name;
}

Json::Members StepSummary::json() const {
  const auto operator_json = [](const Origin& origin) {
    return Json::object({{"index", origin.index}, {"type", origin.name}});
  };
  return {{"type", type()},
          {"operators", Json::array(operators, operator_json)},
          {"kernel", kernel},
          {"backend", backend},
          {"shape", Json::array(shape)}};
}

std::string title_of(const Origin& origin) { return format("{} {}", origin.index, origin.name); }

}  // namespace plait
