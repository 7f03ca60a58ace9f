#include "report/comparison/compare.h"

#include <set>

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

// If so, nothing bounds how far the outputs move, and the layer has been reported already.
bool differs_beyond_rounding(const LayerResult& layer) {
  const Deviation& alone = layer.alone.deviation;
  return layer.alone.finding != Finding::good || (alone.in_steps && alone.error > 0);
}

Judgement judge_ordinary_run(Baseline& baseline, size_t output, const std::vector<Tensor>& outputs,
                             const Comparison& comparison) {
  if (!comparison.failure.empty()) return {.finding = Finding::unjudged, .excuse = "the run failed"};
  if (std::ranges::none_of(comparison.layers, differs_beyond_rounding)) {
    return baseline.judge(output, outputs[output]);
  }
  Judgement judgement = baseline.judge_strictly(output, outputs[output]);
  judgement.excuse_because("a layer differs by more than float rounding");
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
    return format("no layer is bad alone, but the output '{}' of a whole run is: {}", output.name,
                  evidence(output.accumulated));
  }
  return failure.empty() ? "" : format("no layer is bad alone, but a whole run fails: {}", failure);
}

Comparison compare(const Model& model, const std::shared_ptr<const Program>& program,
                   const Experiment& experiment) {
  Comparison comparison;
  LayerBook book;
  GuidedRun guided(*program, experiment.tolerance, book);
  const std::vector<Tensor> rewritten = outputs_of(program, experiment, &guided);

  std::vector<Tensor> ordinary;
  try {
    FreeRun free_run(*program, book);
    outputs_of(program, experiment, &free_run);
    // A watched run waits for each step, which would hide a race between them.
    ordinary = outputs_of(program, experiment);
  } catch (const Error& error) {
    comparison.failure = error.what();  // a wrong value may be no valid index, or end no loop
  }
  comparison.layers = book.results();
  comparison.not_compared = operators_in_no_layer(model, comparison.layers);

  Baseline baseline(model, program->loop_limit(), experiment);
  for (size_t i = 0; i < rewritten.size(); ++i) {
    comparison.outputs.push_back({rewritten[i].name, baseline.judge(i, rewritten[i]),
                                  judge_ordinary_run(baseline, i, ordinary, comparison)});
  }
  return comparison;
}

}  // namespace plait
