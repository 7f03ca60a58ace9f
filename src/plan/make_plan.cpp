#include "plan/make_plan.h"

#include "plan/aliases.h"
#include "plan/arena.h"
#include "plan/strands.h"

namespace plait {
namespace {

// Only a reshape's piece lies in the same place at every length.
bool is_reshape(const Graph& graph, const StepInfo& step) {
  return step.operations.size() == 1 &&
         graph.operations[step.operations[0]].as<Reshape>() != nullptr;
}

Uses uses_with_transfers(const Lowered& lowered) {
  Uses uses(lowered.graph);
  for (const Visit& visit : lowered.visits) {
    for (const Transfer& transfer : visit.uploads) uses.expose(transfer.from);
    for (const Transfer& transfer : visit.downloads) uses.expose(transfer.from);
  }
  return uses;
}

// Only a back end's own copies change their type, so the plain tensors keep what the model says.
void narrow_tensors(Lowered& lowered, const Uses& uses, const Backends& backends,
                    const CompileContext& context) {
  for (const Visit& visit : lowered.visits) {
    const Backend& backend = *backends[visit.backend];
    const DType narrow = storage_for(backend.info().precision);
    if (narrow == DType::f32) continue;
    for (const TensorId id :
         backend.narrow_tensors({lowered.graph, uses, visit.operations}, context)) {
      lowered.graph.tensors[id].dtype = narrow;
      lowered.storage[id].bytes = backend.stored_bytes(lowered.graph.tensors[id]);
    }
  }
}

std::vector<PlannedStep> compile_visits(const Graph& graph, const Uses& uses,
                                        const std::vector<Visit>& visits, const Backends& backends,
                                        const CompileContext& context, bool is_open) {
  std::vector<PlannedStep> steps;
  for (const Visit& visit : visits) {
    const SpaceId space = space_of(backends, visit.backend);
    const auto add = [&](std::unique_ptr<Step> step) {
      if (is_open && !is_reshape(graph, step->info)) step->info.pieces.clear();
      steps.push_back(
          {std::move(step), visit.backend, space, static_cast<size_t>(&visit - visits.data())});
    };
    for (const Transfer& in : visit.uploads) add(transfer_step(graph, in, Direction::upload));
    for (auto& step : backends[visit.backend]->compile({graph, uses, visit.operations}, context)) {
      add(std::move(step));
    }
    for (const Transfer& out : visit.downloads) add(transfer_step(graph, out, Direction::download));
  }
  return steps;
}

// Returns the dependencies among the steps that remain.
Dependencies drop_redundant_steps(Plan& plan, const Dependencies& dependencies) {
  std::vector<bool> dropped;
  for (PlannedStep& step : std::exchange(plan.steps, {})) {
    dropped.push_back(is_redundant(step.info(), plan.locations));
    if (!dropped.back()) plan.steps.push_back(std::move(step));
  }
  return without(dependencies, dropped);
}

void find_device_edges(Plan& plan, const Backends& backends) {
  if (plan.transfers() == 0) return;
  IdVector<TensorId, int> touches(plan.locations.size());
  for (const PlannedStep& step : plan.steps) {
    for (const auto* operands : {&step.info().inputs, &step.info().outputs}) {
      for (const TensorId id : *operands) {
        if (plan.locations[id].root != kAbsent) ++touches[plan.locations[id].root];
      }
    }
  }
  for (const TensorId id : plan.locations.ids()) {
    const TensorId root = plan.locations[id].root;
    if (root != kAbsent && root != id) ++touches[root];  // a view of it
  }
  for (const PlannedStep& step : plan.steps) {
    if (!step.is_transfer() || !backends[step.backend]->info().copies_within_memory) continue;
    for (const TensorId id : {step.info().inputs[0], step.info().outputs[0]}) {
      if (plan.storage[id].domain || touches[id] != 1) continue;
      plan.locations[id].far_end = space_of(backends, step.backend);
      plan.has_device_edges = true;
    }
  }
}

// The one whose order of steps the memory plan may count on.
Executor order_for_memory(const Plan& plan, const Backends& backends) {
  const auto overlaps = [](const auto& backend) { return backend->info().overlaps_steps; };
  const bool is_loose = plan.transfers() > 0 && std::ranges::any_of(backends, overlaps);
  return is_loose ? Executor::dataflow : plan.executor;
}

}  // namespace

Plan make_plan(Specialized exact, const Backends& backends, const CompileContext& context,
               PlanSettings settings) {
  const Executor executor = settings.executor;
  Plan plan{.diversions = find_diversions(exact.graph, exact.placement, backends),
            .is_open = settings.is_open,
            .executor = executor};
  for (const auto& [operation, choice] : plan.diversions)
    exact.placement[operation] = choice.backend;
  Lowered lowered = lower(std::move(exact), backends, context);
  const Uses uses = uses_with_transfers(lowered);
  narrow_tensors(lowered, uses, backends, context);
  plan.graph = std::make_unique<Graph>(std::move(lowered.graph));
  plan.steps = compile_visits(*plan.graph, uses, lowered.visits, backends, context, plan.is_open);
  plan.storage = std::move(lowered.storage);
  for (Storage& storage : plan.storage) storage.bytes = plan.room_for(storage.bytes);

  Dependencies dependencies = find_dependencies(plan.steps, plan.storage.size());
  const Executor order = order_for_memory(plan, backends);
  plan.locations = find_aliases(plan, {dependencies, order});
  dependencies = drop_redundant_steps(plan, dependencies);
  find_device_edges(plan, backends);
  if (executor != Executor::linear) plan.strands = find_strands(plan, dependencies);
  return with_arenas(std::move(plan), {dependencies, order}, settings.planner, context.threads);
}

}  // namespace plait
