#include "report/steps.h"

#include <set>

#include "runtime/explain.h"

namespace plait {
namespace {

std::vector<std::string> product_types(const Plan& plan, const StepInfo& info) {
  std::set<std::string> types;
  for (const OperationId id : info.operations) {
    const Operation& operation = plan.graph->operations[id];
    if (operation.is_product() && !operation.origins.empty())
      types.insert(operation.origins[0].name);
  }
  return {types.begin(), types.end()};
}

}  // namespace

StepSummary StepSummary::of(const Plan& plan, const PlannedStep& step, const Backends& backends) {
  const StepInfo& info = step.info();
  return {origins_of(plan, step),
          info.kernel,
          backends[step.backend]->info().name,
          info.outputs.empty() ? Shape() : plan.graph->tensors[info.outputs[0]].shape,
          step.is_transfer(),
          product_types(plan, info)};
}

std::string StepSummary::title() const {
  std::vector<std::string> titles(operators.size());
  std::ranges::transform(operators, titles.begin(), title_of);
  return titles.empty() ? type() : join(titles, " + ");
}

std::string StepSummary::type() const {
  if (is_transfer) return "transfer";
  if (products.size() > 1) return join(products, " + ");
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
