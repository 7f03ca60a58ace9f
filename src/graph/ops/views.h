// Operations whose every output is a strided view of the first input, of any type.
#pragma once

#include "graph/strided_copy.h"

namespace plait {

// Inputs: x, and for each axis of the output the axis of x that it is.
struct Transpose {
  static constexpr const char* kName = "TRANSPOSE";
  static constexpr uint32_t kShapeOperands = operand_set(1);

  static void validate(const Node& node);
  static Shape infer(const Node& node);
  static void copies(const Node& node, CopyVisitor visit);
};

// Inputs: x, where each axis begins, and its size there, with -1 for all the rest.
struct Slice {
  static constexpr const char* kName = "SLICE";
  static constexpr int kRankChange = 0;
  static constexpr uint32_t kShapeOperands = operand_set(1, 2);
  static constexpr bool kEager = true;

  static void validate(const Node& node);
  static Shape infer(const Node& node);
  static void copies(const Node& node, CopyVisitor visit);
};

// NumPy's basic indexing. Inputs: x, then the begin, end and stride of each entry of the index.
// Bit i of a mask speaks of entry i.
struct StridedSlice {
  static constexpr const char* kName = "STRIDED_SLICE";
  static constexpr uint32_t kShapeOperands = operand_set(1, 2, 3);
  static constexpr bool kEager = true;

  uint32_t open_begin = 0;     // x[:end]
  uint32_t open_end = 0;       // x[begin:]
  uint32_t ellipsis = 0;       // x[...]
  uint32_t new_axis = 0;       // x[None]
  uint32_t single = 0;         // x[begin]
  bool relative_ends = false;  // x[begin:begin + end]

  void validate(const Node& node) const;
  Shape infer(const Node& node) const;
  void copies(const Node& node, CopyVisitor visit) const;
};

// Takes a range along some axes, and leaves the others whole. Inputs: x; where each range begins
// and ends, clamped to its axis; optionally those axes, or else the first ones; optionally the
// steps.
struct SliceAxes {
  static constexpr const char* kName = "SLICE_AXES";
  static constexpr int kRankChange = 0;
  enum Input : uint8_t { kX, kBegins, kEnds, kAxes, kSteps };
  static constexpr uint32_t kShapeOperands = operand_set(kBegins, kEnds, kAxes, kSteps);
  static constexpr bool kEager = true;

  static void validate(const Node& node);
  static Shape infer(const Node& node);
  static void copies(const Node& node, CopyVisitor visit);
};

// Cuts x along an axis, into one part for each output. Inputs: x; the axis; optionally the sizes of
// the parts, of which one may be -1. Without them the parts are equal.
struct Cut {
  static constexpr const char* kName = "SPLIT";
  static constexpr int kRankChange = 0;
  static constexpr uint32_t kShapeOperands = operand_set(1, 2);

  bool drop_axis = false;  // each part is one element thick
  bool uneven = false;     // without sizes: they are rounded up, and the last parts fall short

  static void validate(const Node& node);
  Shape infer(const Node& node, size_t output) const;
  static void copies(const Node& node, CopyVisitor visit);
};

// Inputs: x, and the axes that change direction.
struct Reverse {
  static constexpr const char* kName = "REVERSE";
  static constexpr int kRankChange = 0;
  static constexpr uint32_t kShapeOperands = operand_set(1);

  static void validate(const Node& node);
  static Shape infer(const Node& node);
  static void copies(const Node& node, CopyVisitor visit);
};

// Inputs: x, and how often it repeats along each axis.
struct Tile {
  static constexpr const char* kName = "TILE";
  static constexpr int kRankChange = 0;
  static constexpr uint32_t kShapeOperands = operand_set(1);

  static void validate(const Node& node);
  static Shape infer(const Node& node);
  static void copies(const Node& node, CopyVisitor visit);
};

// Inputs: x, and the output's shape.
struct BroadcastTo {
  static constexpr const char* kName = "BROADCAST_TO";
  static constexpr uint32_t kShapeOperands = operand_set(1);

  bool mutual = false;  // that shape is first broadcast against x's

  static void validate(const Node& node);
  Shape infer(const Node& node) const;
  static void copies(const Node& node, CopyVisitor visit);
};

using ViewOps = OpList<Transpose, Slice, StridedSlice, SliceAxes, Cut, Reverse, Tile, BroadcastTo>;

}  // namespace plait
