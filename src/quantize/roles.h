// What each operation can be in a quantized model, by TFLite's specification.
#pragma once

#include <optional>

#include "graph/graph.h"
#include "quantize/range.h"

namespace plait::quantize {

enum class Role : uint8_t {
  none,        // it has no integer form, or one that loses too much
  layer,       // multiplies an activation by constant weights
  table,       // gathers rows of a constant
  arithmetic,  // its result has a scale of its own
  move,        // its operands and results share one scale
};

// For activations of that integer type.
Role role_of(const Graph& graph, const Operation& operation, DType activations);

// Whether the input holds real numbers to compute on, and is no shape, index or layer's weights.
bool is_real_operand(const Graph& graph, const Operation& operation, size_t input);

// The values that the result must cover, where the specification leaves no choice.
std::optional<Range> prescribed_range(const Operation& operation);

// Beyond this range, an operand no longer changes the result by as much as an 8-bit step.
Range sensitive_range(const Operation& operation);

}  // namespace plait::quantize
