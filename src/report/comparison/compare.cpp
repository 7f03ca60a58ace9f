#include "report/comparison/compare.h"

#include <set>

#include "graph/builder.h"
#include "report/comparison/baseline.h"
#include "report/comparison/layers.h"

namespace plait {
namespace {

std::vector<Origin> operators_in_no_layer(const Model& model,
                                          const std::vector<LayerResult>& layers) {
  std::set<int> compared;
  for (const LayerResult& layer : layers) {
    for (const Origin& origin : layer.step.operators) compared.insert(origin.index);
  }
  std::vector<Origin> rest = model.operators;
  std::erase_if(rest, [&](const Origin& origin) { return compared.contains(origin.index); });
  return rest;
}

// The outputs of two runs that nothing guides.
struct WholeRuns {
  std::vector<Tensor> watched;
  std::vector<Tensor> ordinary;
};

// Nothing bounds how far errors that are each allowed may add up. But a watched run waits for each
// step, so what shows in the ordinary run alone is a fault between the steps, such as a race.
Judgement judge_whole_runs(Baseline& baseline, size_t output, const WholeRuns& runs) {
  if (runs.ordinary.empty()) return {.finding = Finding::unjudged, .excuse = "the run failed"};
  const Tensor& actual = runs.ordinary[output];
  if (deviation(actual, runs.watched[output]).error > 0) return baseline.judge(output, actual);
  Judgement judgement = baseline.judge_strictly(output, actual);
  judgement.excuse_because("it follows from the errors before it");
  return judgement;
}

std::string evidence(const Judgement& judgement) {
  const Deviation& found = judgement.deviation;
  return format("{} (an error of {}, where {} is allowed)", found.detail, found,
                Deviation{judgement.allowed, found.in_steps});
}

}  // namespace

const LayerResult* Comparison::first_bad_layer() const {
  const auto is_bad = [](const LayerResult& layer) { return layer.alone.finding == Finding::bad; };
  const auto found = std::ranges::find_if(layers, is_bad);
  return found != layers.end() ? &*found : nullptr;
}

std::string Comparison::fault() const {
  if (const LayerResult* layer = first_bad_layer()) {
    const StepSummary& step = layer->step;
    return format("the first bad layer is {}, which writes '{}', on {} with the kernel '{}': {}",
                  step.title(), layer->name, step.backend, step.kernel, evidence(layer->alone));
  }
  for (const OutputResult& output : outputs) {
    if (output.rewritten.finding != Finding::bad) continue;
    return format("no layer is bad, but the rewrites change the output '{}': {}", output.name,
                  evidence(output.rewritten));
  }
  for (const OutputResult& output : outputs) {
    if (output.accumulated.finding != Finding::bad) continue;
    return format("no layer is bad, but the output '{}' changes from run to run: {}", output.name,
                  evidence(output.accumulated));
  }
  return failure.empty() ? "" : format("no layer is bad alone, but a whole run fails: {}", failure);
}

Model with_repeating_draws(Model model) {
  for (Graph& graph : model.graphs) {
    for (const OperationId id : graph.operations.ids()) {
      Operation& operation = graph.operations[id];
      if (operation.as<RandomWords>() == nullptr) continue;
      if (graph.node(operation).has_input(RandomWords::kState)) continue;
      operation.inputs.resize(RandomWords::kState);
      operation.inputs.push_back(
          GraphBuilder(graph).integers({static_cast<int32_t>(index_of(id))}));
    }
  }
  return model;
}

Comparison compare(const Model& model, const std::shared_ptr<const Program>& program,
                   const Experiment& experiment) {
  Comparison comparison;
  LayerBook book;
  GuidedRun guided(*program, experiment.tolerance, book);
  const std::vector<Tensor> rewritten = outputs_of(program, experiment, &guided);

  WholeRuns runs;
  try {
    FreeRun free_run(*program, book);
    runs.watched = outputs_of(program, experiment, &free_run);
    runs.ordinary = outputs_of(program, experiment);
  } catch (const Error& error) {
    comparison.failure = error.what();  // a wrong value may be no valid index, or end no loop
  }
  comparison.layers = book.results();
  comparison.not_compared = operators_in_no_layer(model, comparison.layers);

  Baseline baseline(model, program->loop_limit(), experiment);
  for (size_t i = 0; i < rewritten.size(); ++i) {
    comparison.outputs.push_back(
        {rewritten[i].name, baseline.judge(i, rewritten[i]), judge_whole_runs(baseline, i, runs)});
  }
  return comparison;
}

}  // namespace plait
