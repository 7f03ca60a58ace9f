#include "quantize/calibration.h"

#include <map>

#include "graph/uses.h"
#include "quantize/encoding.h"
#include "quantize/float_model.h"
#include "quantize/histogram.h"
#include "quantize/roles.h"
#include "quantize/trial.h"
#include "quantize/weights.h"

namespace plait::quantize {
namespace {

using TensorRanges = IdVector<TensorId, Range>;

// Other inputs will pass the extremes of the samples. 16 bits can well spare one for them.
constexpr float kWideHeadroom = 2;

Range scaled(Range range, float factor) { return {range.min * factor, range.max * factor}; }

void add_channel_means(std::span<const float> values, size_t samples, std::span<double> means) {
  const double share = static_cast<double>(means.size()) / values.size() / samples;
  for (size_t row = 0; row < values.size(); row += means.size()) {
    for (size_t channel = 0; channel < means.size(); ++channel) {
      means[channel] += share * values[row + channel];
    }
  }
}

void gather_extremes_and_means(Probe& probe, const Request& request, Statistics& statistics) {
  const Graph& graph = probe.graph();
  const auto gather = [&](const Sample& sample) {
    probe.run(sample);
    for (const TensorId id : probe.activations()) {
      statistics.ranges[id] = statistics.ranges[id].joined(range_of_values(probe.values(id)));
    }
    for (const OperationId id : graph.operations.ids()) {
      const Operation& operation = graph.operations[id];
      if (role_of(graph, operation, DType::i8) != Role::layer) continue;
      std::vector<double>& means = statistics.input_means[id];
      means.resize(geometry_of(graph, operation).input_channels);
      add_channel_means(probe.values(operation.inputs[0]), request.samples.count, means);
    }
  };
  for_each_sample(graph, request.samples, request.options.progress, "calibrating", gather);
}

// No step is spent on values that the readers cannot tell apart.
void drop_saturated_values(const Graph& graph, TensorRanges& ranges) {
  const Uses uses(graph);
  for (const TensorId id : activations_of(graph)) {
    if (uses.is_output(id) || !ranges[id].is_finite()) continue;
    Range sensitive;
    for (const OperationId reader : uses.readers(id)) {
      sensitive = sensitive.joined(sensitive_range(graph.operations[reader]));
    }
    ranges[id] = ranges[id].within(sensitive);
  }
}

// The activations from which an output follows with no layer in between.
IdVector<TensorId, bool> find_heads(const Graph& graph) {
  IdVector<TensorId, bool> is_head(graph.tensors.size());
  for (const TensorId id : graph.outputs) is_head[id] = true;
  for (size_t i = graph.operations.size(); i-- > 0;) {
    const Operation& operation = graph.operations[static_cast<OperationId>(i)];
    const auto reaches_output = [&](TensorId id) -> bool { return is_head[id]; };
    if (operation.has_weights() || std::ranges::none_of(operation.outputs, reaches_output))
      continue;
    for (const TensorId id : operation.inputs) {
      if (id != kAbsent) is_head[id] = true;
    }
  }
  return is_head;
}

// The largest score is the one that a user wants, so a head is never clipped. It gets room to
// spare instead, and the more of it the fewer samples there are.
void choose_by_least_error(Probe& probe, const Request& request, TensorRanges& ranges) {
  const auto headroom = static_cast<float>(1 + 0.5 / std::sqrt(request.samples.count));
  const auto is_head = find_heads(probe.graph());
  std::map<TensorId, Histogram> histograms;
  for (const TensorId id : probe.activations()) {
    if (is_head[id]) {
      ranges[id] = scaled(ranges[id], headroom);
    } else if (ranges[id].is_finite() && !is_dead(ranges[id])) {
      histograms.emplace(id, ranges[id]);
    }
  }
  probe.reset_variables();
  const auto count = [&](const Sample& sample) {
    probe.run(sample);
    for (auto& [id, histogram] : histograms) histogram.add(probe.values(id));
  };
  for_each_sample(probe.graph(), request.samples, request.options.progress, "choosing ranges",
                  count);
  for (const auto& [id, histogram] : histograms) ranges[id] = histogram.best_range();
}

void adopt_recorded(const Graph& graph, const Ranges& recorded, TensorRanges& ranges) {
  const std::vector<TensorId> activations = activations_of(graph);
  if (recorded.size() != activations.size()) {
    fail(ErrorCode::invalid_argument,
         "there are ranges for {} values, but the model has {}; record them on this model",
         recorded.size(), activations.size());
  }
  for (size_t i = 0; i < recorded.size(); ++i) {
    ranges[activations[i]] = recorded[i].is_finite() ? Range{}.joined(recorded[i]) : kAllValues;
  }
}

// Headroom beyond a clamp would be wasted.
void respect_clamps(const Graph& graph, TensorRanges& ranges) {
  for (const Operation& operation : graph.operations) {
    const Activation clamp = operation.applied_activation();
    if (clamp.is_identity()) continue;
    Range& range = ranges[operation.outputs[0]];
    if (range.is_finite()) range = range.within(Range{}.joined({clamp.min, clamp.max}));
  }
}

}  // namespace

Statistics calibrate(const Model& model, const Request& request) {
  const Graph& graph = model.main();
  Statistics statistics(graph);
  TensorRanges& ranges = statistics.ranges;
  std::optional<Probe> probe;
  if (request.samples.count > 0) {
    gather_extremes_and_means(probe.emplace(model, request.options), request, statistics);
  }
  if (!quantizes_activations(request.scheme)) return statistics;
  if (!request.ranges.empty()) adopt_recorded(graph, request.ranges, ranges);
  if (request.scheme == Scheme::int16) {
    for (Range& range : ranges) range = scaled(range, kWideHeadroom);
  } else {
    drop_saturated_values(graph, ranges);
    if (probe && request.ranges.empty()) choose_by_least_error(*probe, request, ranges);
  }
  respect_clamps(graph, ranges);
  return statistics;
}

}  // namespace plait::quantize
