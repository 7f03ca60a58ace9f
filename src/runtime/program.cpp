#include "runtime/program.h"

#include "backends/reference/reference.h"
#include "base/cores.h"
#include "optimize/optimize.h"
#include "plan/make_plan.h"
#include "runtime/backends.h"

namespace plait {
namespace {

Graph optimized(const Graph& graph, const Options& options) {
  if (!options.optimize) return graph;
  return optimize(graph, &reference::evaluate_constant);
}

}  // namespace

std::shared_ptr<const Program> compile(const Model& model, const Options& options) {
  return std::make_shared<const Program>(model, options, open_backends(options));
}

Program::Program(const Model& model, const Options& options, Backends backends)
    : options_(options),
      backends_(std::move(backends)),
      pool_(options.threads > 0 ? options.threads : usable_cores()),
      graph_(optimized(model.graph, options)),
      placement_(place_by_preference(graph_, backends_)),
      stretches_(split_into_stretches(graph_, placement_)),
      plans_(stretches_.size()),
      declared_plan_(plan_for_declared_shapes()) {}

std::shared_ptr<const Plan> Program::plan(size_t stretch, std::span<const Argument> inputs) const {
  const Stretch& chosen = stretches_[stretch];
  PlanKey key;
  chosen.make_key(inputs, key);
  return plans_.get(stretch, key, [&] {
    const CompileContext context{pool_.threads(), weights_, disk_, custom_ops_};
    return make_plan(chosen.specialize(inputs), chosen.placement, backends_, context,
                     options_.planner);
  });
}

std::shared_ptr<const Plan> Program::plan_for_declared_shapes() const {
  if (stretches_.size() != 1 || !stretches_[0].keyed_inputs.empty()) return nullptr;
  std::vector<Argument> inputs;
  bool open = false;
  for (const TensorId input : stretches_[0].part.outer_inputs) {
    inputs.push_back({graph_.tensors[input].shape});
    open |= graph_.tensors[input].open_shape;
  }
  try {
    return plan(0, inputs);
  } catch (const Error& error) {
    if (open && error.code() == ErrorCode::invalid_model) return nullptr;
    throw;
  }
}

}  // namespace plait
