#include "quantize/losses.h"

#include "graph/uses.h"
#include "quantize/encoding.h"
#include "quantize/rewrite.h"
#include "quantize/roles.h"

namespace plait::quantize {
namespace {

double error_of_weights(const Graph& graph, const Operation& operation, Form form) {
  const Weights weights = weights_of(graph, operation);
  RelativeError error;
  error.add(weights.values, decoded(narrow_weights(weights, form)));
  return error.value();
}

Model with_one_quantized(Model model, const Statistics& statistics, Blueprint blueprint,
                         OperationId chosen) {
  for (const OperationId id : blueprint.forms.ids()) {
    if (id != chosen) blueprint.forms[id] = Form::unchanged;
  }
  blueprint.quantizes_ports = false;
  model.main() = quantized_graph(model.main(), statistics, blueprint);
  return model;
}

Form wider_for_group(Form form) {
  if (form == Form::int4_weights) return Form::int8_weights;
  return form == Form::int8_weights ? Form::float16_weights : Form::unchanged;
}

}  // namespace

std::vector<Loss> rank_losses(const Model& model, const Statistics& statistics,
                              const Blueprint& blueprint, const Samples& samples, Judge& judge,
                              const Progress& progress) {
  const Graph& graph = model.main();
  std::vector<OperationId> ranked;
  for (const OperationId id : graph.operations.ids()) {
    const Role role = role_of(graph, graph.operations[id], blueprint.activations);
    const bool can_tell = samples.count > 0 || role != Role::arithmetic;
    if (blueprint.forms[id] != Form::unchanged && role != Role::move && can_tell) {
      ranked.push_back(id);
    }
  }
  std::vector<Loss> losses;
  for (const OperationId id : ranked) {
    const Form form = blueprint.forms[id];
    const double error =
        samples.count == 0
            ? error_of_weights(graph, graph.operations[id], form)
            : judge.error_of(with_one_quantized(model, statistics, blueprint, id), samples);
    losses.push_back({id, form, error});
    if (progress) progress("ranking the layers", losses.size(), ranked.size());
  }
  std::ranges::stable_sort(losses, std::greater{}, &Loss::error);
  return losses;
}

Forms with_lossy_layers_spared(const Graph& graph, Forms forms, std::span<const Loss> losses) {
  constexpr double kMostError = 0.05;
  const Uses uses(graph);
  const Forms before = forms;
  const auto is_integer = [&](OperationId id) { return before[id] == Form::integer; };
  for (const auto& [id, form, error] : losses) {
    if (!id) continue;
    const Operation& operation = graph.operations[*id];
    if (error > kMostError && is_integer(*id) && operation.is_one_of<FullyConnected>() &&
        std::ranges::none_of(uses.readers(operation.outputs[0]), is_integer)) {
      forms[*id] = Form::int8_weights;
    }
  }
  return forms;
}

std::vector<Widening> widenings(const Graph& graph, const Forms& forms,
                                std::span<const Loss> losses) {
  constexpr double kGainOfEachStep = 16;  // four more bits
  std::multimap<double, Widening, std::greater<>> by_error;
  for (auto [id, measured_form, error] : losses) {
    Form form = id ? forms[*id] : measured_form;
    if (form != measured_form) error /= kGainOfEachStep;
    for (; form != Form::unchanged; error /= kGainOfEachStep) {
      form = id ? wider_form(graph, graph.operations[*id], form) : wider_for_group(form);
      by_error.emplace(error, Widening{id, form});
    }
  }
  std::vector<Widening> steps;
  for (const auto& [error, step] : by_error) steps.push_back(step);
  return steps;
}

}  // namespace plait::quantize
