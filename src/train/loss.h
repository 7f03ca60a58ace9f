// The losses, as formulas.
#pragma once

#include "graph/value.h"
#include "train/recipe.h"

namespace plait::train {

// If that output of a fixed graph is a softmax, the logarithms of its probabilities, worked out
// from the logits so that they stay finite. This adds operations to the graph.
std::optional<TensorId> log_probabilities(Graph& graph, TensorId output);

// The axis along which an output has its classes, if the target holds their indices. That is the
// last one, or else axis 1 as in PyTorch's images.
std::optional<size_t> class_axis(const Tensor& output, const Tensor& target);

// A scalar. For cross-entropy, `output` holds logits, or else logarithms of probabilities if
// `is_normalized`. Throws invalid_argument if the target does not suit the output.
Value loss_of(Value output, bool is_normalized, Value target, const Recipe& recipe);

}  // namespace plait::train
