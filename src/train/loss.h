// The losses, as formulas. Each is a scalar, the mean over the batch.
#pragma once

#include "graph/value.h"
#include "train/targets.h"

namespace plait::train {

struct LogProbabilities {
  TensorId tensor;
  size_t axis;
};

// If that output of a fixed graph is a softmax, the logarithms of its probabilities, worked out
// from the logits so that they stay finite. This adds operations to the graph.
std::optional<LogProbabilities> log_probabilities(Graph& graph, TensorId output);

// Throws invalid_argument if the target has another shape.
Value squared_error(Value output, Value target);
// `output` holds logits, or else the logarithms of probabilities if `is_normalized`.
Value cross_entropy(Value output, bool is_normalized, Value target, const Classes& classes);

}  // namespace plait::train
