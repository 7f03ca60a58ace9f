// A graph of fixed shapes as a formula, for several times the batch that its file allows.
#pragma once

#include "graph/value.h"

namespace plait::train {

// Adds the graph's operations on these inputs, and returns its outputs. All shapes are exact.
//
// An input may hold `copies` of what the graph takes, one after the other along its first axis, and
// then so does all that follows from it. An operation that would mix those copies is repeated for
// each, so the result is always what separate runs give.
Values applied(const Graph& graph, GraphBuilder& builder, const Values& inputs, int64_t copies = 1);

}  // namespace plait::train
