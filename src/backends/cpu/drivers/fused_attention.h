// An Attention, with the reshapes and transpositions around it that have become strides.
#pragma once

#include "graph/graph.h"

namespace plait::cpu {

// A tensor as it lies in an earlier one.
struct StridedView {
  TensorId tensor;
  Shape shape;
  Coordinates strides;

  static StridedView dense(const Graph& graph, TensorId id);

  // Becomes the result of a Transpose, a Reshape or a BroadcastTo. False if that needs a copy.
  bool pass_through(const Graph& graph, const Operation& operation);
  bool has_adjacent_columns() const {
    return shape.empty() || shape.back() == 1 || strides.back() <= 1;
  }
};

// Whether it is a reshape that leaves the matrices as they are. Heads are found by their number,
// so such a one needs no even strides.
bool is_regrouping(const Graph& graph, const Operation& operation);

// The operations between an operand and the tensor that holds it, each list in the order of
// running.
struct Route {
  // Before an input: any that a StridedView can pass through. After the output: at most a
  // transposition that keeps its rows whole.
  std::vector<OperationId> views;
  std::vector<OperationId> regroupings;  // next to the Attention
};

// An operand as it lies in memory.
struct StoredMatrices {
  Route route;
  TensorId tensor = kAbsent;
  HeadMatrices dense;  // as it would lie if it were no view
  int64_t matrix_elements = 1;
  HeadMatrices stored;  // its heads are the operand's own, before they broadcast

  int64_t row_at(int64_t head, int64_t row = 0) const {
    return stored.row_at(dense.row_at(head) / matrix_elements, row);
  }
};

struct FusedAttention {
  std::vector<OperationId> operations;  // the Attention, then the rest in order
  std::vector<StoredMatrices> inputs;   // the columns of a mask are adjacent, or all the same
  StoredMatrices output;                // its columns are adjacent
  Attention::Geometry sizes;

  OperationId last() const { return std::ranges::max(operations); }
  // Works out all but the routes from the graph's shapes. False if a route needs a copy at those.
  bool lay_out(const Graph& graph);
};

}  // namespace plait::cpu
