// An Attention, with the reshapes and transpositions around it that have become strides.
#pragma once

#include "backends/step.h"

namespace plait::cpu {

inline constexpr float kMaskedOut = -std::numeric_limits<float>::infinity();

// A tensor as it lies in an earlier one.
struct StridedView {
  TensorId tensor;
  Shape shape;
  Coordinates strides;
  int64_t offset = 0;

  static StridedView dense(const Graph& graph, TensorId id);

  // Becomes that result of a Transpose, a Reshape, a BroadcastTo, a Cut or a Gather. False if that
  // needs a copy.
  bool pass_through(const Graph& graph, const Operation& operation, TensorId result);
  bool has_adjacent_columns() const {
    return shape.empty() || shape.back() == 1 || strides.back() <= 1;
  }
  bool has_whole_rows() const { return shape.back() == 1 || strides.back() == 1; }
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
  int64_t offset = 0;

  int64_t row_at(int64_t head, int64_t row = 0) const {
    return offset + stored.row_at(dense.row_at(head) / matrix_elements, row);
  }
  // How many heads in a row read the same matrix.
  int64_t heads_sharing() const {
    return !dense.heads.empty() && dense.head_strides.back() == 0 ? dense.heads.back() : 1;
  }
};

struct FusedAttention {
  std::vector<OperationId> operations;  // the Attention, then the rest in order
  std::vector<StoredMatrices> inputs;   // the columns of a mask are adjacent, or all the same
  StoredMatrices output;                // its columns are adjacent
  Attention::Geometry sizes;
  // It has no masks, and positions or float16 say that it reads a cache. All rows are then whole.
  bool is_over_cache = false;
  std::optional<OperationId> rotary;  // over a cache alone; it makes the queries' tensor

  // Scaling the queries is cheapest, but only a factor that shrinks them cannot overflow.
  float early_scale() const { return std::abs(sizes.scale) <= 1 ? sizes.scale : 1; }
  float late_scale() const { return std::abs(sizes.scale) <= 1 ? 1 : sizes.scale; }
  // A head's key count or position, if there are any.
  int64_t index_or(const Graph& graph, const Frame& frame, size_t input, int64_t head,
                   int64_t otherwise) const;
  OperationId last() const { return std::ranges::max(operations); }
  // Works out all but the routes from the graph's shapes. False if a route needs a copy at those.
  bool lay_out(const Graph& graph);
};

}  // namespace plait::cpu
