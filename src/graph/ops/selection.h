// Operations that pick elements by their values. Most have shapes that depend on data.
#pragma once

#include "graph/node.h"

namespace plait {

// The positions of the elements that are not zero, as int64 [count, rank].
struct NonZero {
  static constexpr const char* kName = "NON_ZERO";
  static constexpr uint32_t kShapeOperands = operand_set(0);
  static constexpr bool kEager = true;

  static void validate(const Node& node);
  static Shape infer(const Node& node);
};

// Outputs, for a vector: its distinct values in order of appearance, then zeros; where each element
// is among those; and how many there are. Counting takes memory, which a shape rule does not have,
// so it is left to a Slice to cut the padding off.
struct Unique {
  static constexpr const char* kName = "UNIQUE";

  static void validate(const Node& node);
  static Shape infer(const Node& node, size_t output);
};

// Inputs: x and k. Outputs: the k largest values along the last axis, and their indices. The
// largest comes first, NaN before all, and the lower index among equals.
struct TopK {
  static constexpr const char* kName = "TOP_K";
  static constexpr int kRankChange = 0;
  static constexpr uint32_t kShapeOperands = operand_set(1);
  static constexpr bool kEager = true;

  bool later_first = false;  // the higher index among equals instead
  bool smallest = false;     // the k smallest instead, in rising order

  static void validate(const Node& node);
  static Shape infer(const Node& node, size_t output);
};

// Combines the slices of x that share a segment. Inputs: x; the segment of each slice, in a shape
// that x's starts with; and the number of segments. A slice with a negative segment is left out.
struct SegmentReduce {
  static constexpr const char* kName = "SEGMENT_REDUCE";
  static constexpr uint32_t kShapeOperands = operand_set(2);
  static constexpr bool kEager = true;
  enum class Kind : uint8_t { sum, product, maximum, minimum };

  Kind kind = Kind::sum;
  // The segments ascend from zero or more, and input 2 is that list again: its last is the last.
  bool sorted = false;

  static void validate(const Node& node);
  Shape infer(const Node& node) const;
};

// Picks boxes by falling score, dropping those that overlap one already picked. With a positive
// sigma, a smaller overlap lowers a box's score too. A box is two opposite corners, y before x.
// Outputs: the indices and the scores of the picks, padded with zeros to the limit; their count.
struct SuppressBoxes {
  static constexpr const char* kName = "SUPPRESS_BOXES";
  enum Input : uint8_t { kBoxes, kScores, kLimit, kOverlap, kLeastScore, kSigma };
  static constexpr uint32_t kShapeOperands = operand_set(kLimit);
  static constexpr bool kEager = true;

  static void validate(const Node& node);
  static Shape infer(const Node& node, size_t output);
};

// The same within each class of each image, without the sigma. Boxes are [batch, boxes, 4] and
// scores [batch, classes, boxes]. A box stays if its score is above the least, which is optional,
// and no overlap is above the threshold. Outputs, in int64: the image, class and box of each pick,
// padded with zeros; their count, for a slice.
struct SuppressByClass {
  static constexpr const char* kName = "SUPPRESS_BY_CLASS";
  enum Input : uint8_t { kBoxes, kScores, kLimit, kOverlap, kLeastScore };
  static constexpr uint32_t kShapeOperands = operand_set(kLimit);

  bool centred = false;  // a box is its centre and then its size

  static void validate(const Node& node);
  static int64_t most_per_class(const Node& node);
  static Shape infer(const Node& node, size_t output);
};

// The last stage of a single-shot detector: decodes boxes against their anchors and suppresses.
// Inputs: [batch, boxes, 4 or more] offsets; [batch, boxes, classes] scores, maybe after a column
// for the background; [boxes, 4] anchors. Offsets and anchors are the centre's y and x, height and
// width. Outputs, in float32 and padded with zeros: corners, classes, scores; the number of
// detections.
struct Detect {
  static constexpr const char* kName = "DETECT";
  enum Input : uint8_t { kOffsets, kScores, kAnchors };

  // For `classes`: there is a column for the background, and all the others are classes.
  static constexpr int32_t kAllButBackground = -1;

  int32_t classes = 0;
  int32_t most_detections = 0;
  // Whether boxes compete within each class, rather than all at once by their best score.
  bool by_class = false;
  int32_t most_per_class = 0;         // if they do
  int32_t classes_per_detection = 1;  // how many of a box's best are reported if they do not
  float least_score = 0;
  float most_overlap = 0;
  float offset_scales[4] = {1, 1, 1, 1};
  bool ties_lose = false;  // a score or an overlap that equals its threshold rules a box out
  // Whether the outputs leave no slot empty before their end, and the count is of slots, not boxes.
  bool packed = false;
  int32_t first_label = 0;

  int32_t class_count(const Node& node) const;
  void validate(const Node& node) const;
  Shape infer(const Node& node, size_t output) const;
};

using SelectionOps =
    OpList<NonZero, Unique, TopK, SegmentReduce, SuppressBoxes, SuppressByClass, Detect>;

}  // namespace plait
