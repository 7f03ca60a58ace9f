// Operations that put their output together from strided blocks of elements of any type.
#pragma once

#include "graph/strided_copy.h"

namespace plait {

// Inputs: x, and a [rank, 2] list of how much to add before and after each axis.
struct MirrorPad {
  static constexpr const char* kName = "MIRROR_PAD";
  static constexpr int kRankChange = 0;
  static constexpr uint32_t kShapeOperands = operand_set(1);

  bool repeat_edge = false;

  static void validate(const Node& node);
  Shape infer(const Node& node) const;
  void copies(const Node& node, CopyVisitor visit) const;
};

// Continues each axis with its outermost elements. The inputs are those of MirrorPad.
struct EdgePad {
  static constexpr const char* kName = "EDGE_PAD";
  static constexpr int kRankChange = 0;
  static constexpr uint32_t kShapeOperands = operand_set(1);

  bool wraps = false;  // continues with the opposite end instead, for one length at most

  static void validate(const Node& node) { MirrorPad::validate(node); }
  Shape infer(const Node& node) const;
  void copies(const Node& node, CopyVisitor visit) const;
};

// Turns each square of pixels of an image into the channels of one pixel, or back.
struct SpaceToDepth {
  static constexpr const char* kName = "SPACE_TO_DEPTH";

  int32_t block = 1;
  bool inverse = false;

  void validate(const Node& node) const;
  Shape infer(const Node& node) const;
  void copies(const Node& node, CopyVisitor visit) const;
};

// Pads the axes after the first, and gives each position within a block a batch of its own. The
// inverse crops. Inputs: x; the block's shape; an [axes, 2] list of margins; the value to pad with,
// which the inverse lacks.
struct SpaceToBatch {
  static constexpr const char* kName = "SPACE_TO_BATCH";
  static constexpr uint32_t kShapeOperands = operand_set(1, 2);

  bool inverse = false;

  void validate(const Node& node) const;
  Shape infer(const Node& node) const;
  void copies(const Node& node, CopyVisitor visit) const;
};

// Moves the elements apart. Inputs: x, their distance along each axis, and the value between them.
struct Dilate {
  static constexpr const char* kName = "DILATE";
  static constexpr int kRankChange = 0;
  static constexpr uint32_t kShapeOperands = operand_set(1);

  static void validate(const Node& node);
  static Shape infer(const Node& node);
  static void copies(const Node& node, CopyVisitor visit);
};

// Matrices with given diagonals. Inputs: the matrices, or a scalar that fills square ones; the
// diagonals.
struct SetDiagonal {
  static constexpr const char* kName = "SET_DIAGONAL";

  static void validate(const Node& node);
  static Shape infer(const Node& node);
  static void copies(const Node& node, CopyVisitor visit);
};

// x with one block replaced. Inputs: x; the block; where it starts, which is data, and is clamped
// so that the block fits.
struct UpdateSlice {
  static constexpr const char* kName = "UPDATE_SLICE";

  static void validate(const Node& node);
  static Shape infer(const Node& node);
  // The copy of the block, were it to start at zero, and how much further it goes.
  static StridedCopy update(const Node& node);
  static int64_t offset(const Node& node, const std::byte* start);
};

using BlockOps =
    OpList<MirrorPad, EdgePad, SpaceToDepth, SpaceToBatch, Dilate, SetDiagonal, UpdateSlice>;

}  // namespace plait
