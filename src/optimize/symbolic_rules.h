// What each operation tells SymbolicShapes. A rule may throw if the operation could never run.
#pragma once

#include "optimize/symbolic_shapes.h"

namespace plait {

// The shape of one output, if the operation has a rule and that can tell its rank.
std::optional<PartialShape> shape_rule(const SymbolicShapes& known, const Graph& graph,
                                       const Operation& operation, size_t output);

// The value of the first output, if it is a list of known length. `is_exact` says whether the graph
// has the exact shapes of all operands.
std::optional<ShortList> list_rule(const SymbolicShapes& known, const Graph& graph,
                                   const Operation& operation, bool is_exact);

// What a list says of a reshape's result if each 0 in it keeps the length of x. An item is dropped
// if it could be such a 0, unless the reshape would then fail for the number of elements. Where a
// second empty axis could yet make it succeed, `known` is told to require that length.
PartialShape with_lengths_kept(const SymbolicShapes& known, const PartialShape& wanted,
                               const Lengths& x);

}  // namespace plait
