// Attention reads its operands, and writes its result, by strides. So it takes in the reshapes,
// transposes and slices that split heads apart and join them again, and they cost nothing.
#pragma once

#include "backends/fusion.h"

namespace plait::gpu {

// The matrices of an operand, within the tensor that really holds them.
struct Placed {
  TensorId tensor;
  int64_t first;
  HeadMatrices matrices;
};

// For a group whose main operation is an Attention. Nothing if strides cannot say it.
std::optional<Placed> placed_operand(const Graph& graph, const Group& group, size_t input);
std::optional<Placed> placed_result(const Graph& graph, const Group& group);

// Moves operations that are groups of their own into those of the attentions, as views and tails.
std::vector<Group> with_views(std::vector<Group> groups, const Partition& partition);

}  // namespace plait::gpu
