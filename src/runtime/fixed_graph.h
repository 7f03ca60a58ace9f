// A graph for one set of input shapes, which is what a writer and a gradient need.
#pragma once

#include "base/function_ref.h"
#include "graph/verify.h"

namespace plait {

// The graph with its floats widened and rewritten as for a run, and then with every shape exact and
// the arithmetic on shapes folded away. Its tensors keep their ids. It refuses, all at once, the
// operations whose results have shapes that only a run can tell.
Graph fixed_graph(Graph graph, std::span<const Shape> inputs,
                  const CustomRegistry& custom_ops = {});

// The last step alone. Shape operands and ShapeOf become constants, and nothing else changes.
Graph with_fixed_shapes(Graph graph, std::span<const Shape> inputs,
                        const CustomRegistry& custom_ops = {});

// Sets the output shapes of an operation that is opaque, or has a shape operand that is data. It
// throws `unsupported` to say why it cannot.
using OpaqueShapes = FunctionRef<void(Graph&, Operation&)>;

// The last step for a caller that knows more about control flow. What it refuses stays in the
// graph, with all that follows from it, under shapes that are only hints.
Graph with_fixed_shapes(Graph graph, std::span<const Shape> inputs, OpaqueShapes shape_opaque,
                        Refusals& refusals);

}  // namespace plait
