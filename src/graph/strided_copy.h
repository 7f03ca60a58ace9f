// What most data movement comes down to: a nest of loops that copies one element in each turn.
//
// An operation states its copies in `copies(node, visit)`, and needs no kernel of its own. They are
// carried out in order, so one may overwrite another. A stride of zero repeats an element.
#pragma once

#include "base/function_ref.h"
#include "graph/node.h"

namespace plait {

// All in elements.
struct CopyAxis {
  int64_t length = 1;
  int64_t from = 0;  // strides
  int64_t to = 0;
};

// Room to take every axis of a tensor apart into two.
using CopyAxes = InlineVector<CopyAxis, 2 * kMaxRank>;

struct StridedCopy {
  size_t input = 0;  // positions among the operands
  size_t output = 0;
  int64_t from = 0;  // of the first element
  int64_t to = 0;
  CopyAxes axes;  // the outermost first

  // All of output 0, from the one element of that input.
  static StridedCopy filling(const Node& node, size_t input);
  // All of input 0, to the start of output 0.
  static StridedCopy whole(const Node& node);

  // Adds an innermost loop, unless it has one turn or merely continues the loop around it.
  void add_axis(int64_t length, int64_t from_stride, int64_t to_stride);
  void add_axes(const Shape& shape, const Coordinates& from_strides, const Coordinates& to_strides);

  int64_t elements() const;
  bool is_contiguous() const;
};

using CopyVisitor = FunctionRef<void(const StridedCopy&)>;

template <class Op>
concept Copying = requires(const Op& op, const Node& node, CopyVisitor visit) {
  op.copies(node, visit);
};

// Input i has the type of every output. Scales may differ, since stored numbers move as they are.
void expect_moved(const Node& node, size_t i = 0);

}  // namespace plait
