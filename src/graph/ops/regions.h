// The stages of a detector that proposes regions and then looks at each, all in float32.
//
// A box is left, top, right and bottom, in pixels of its image. A list of boxes comes with the
// int32 index of each one's image in the batch. Image sizes are [batch, 2], height before width.
// An image that does not exist fails the run, and so does a box that is inside out, but in
// AlignRegions.
#pragma once

#include "graph/node.h"

namespace plait {

// How many pixels of the image lie between two cells of a feature map.
struct PixelsPerCell {
  float y = 1;
  float x = 1;
};

// Cuts each box out of a feature map and pools it into a grid of bins: [boxes, height, width,
// channels]. A box must lie within the map.
struct PoolRegions {
  static constexpr const char* kName = "POOL_REGIONS";
  enum Input : uint8_t { kFeatures, kBoxes, kImages };
  enum class Kind : uint8_t {
    // Of bilinear samples that are spread evenly over a bin. A box is at least one cell wide.
    mean,
    // Of the cells that a bin touches, or zero. A box is rounded to its first and last cells.
    maximum,
  };

  Kind kind = Kind::mean;
  int32_t height = 1;
  int32_t width = 1;
  PixelsPerCell stride;
  // In each bin, for the mean. Zero stands for one in each cell.
  int32_t samples_y = 0;
  int32_t samples_x = 0;

  void validate(const Node& node) const;
  Shape infer(const Node& node) const;
};

// As the mean of PoolRegions, but a box may lie anywhere, and the images' indices are int64. A
// sample that is over one cell beyond the map is zero, and so is a bin that has no sample.
struct AlignRegions {
  static constexpr const char* kName = "ALIGN_REGIONS";
  static constexpr int kRankChange = 0;
  enum Input : uint8_t { kFeatures, kBoxes, kImages };
  enum class Kind : uint8_t {
    mean,
    maximum,  // of the four weighted cells of every sample, which are not added up
  };
  // Bounds the work that a tiny model can ask for.
  static constexpr int32_t kMostSamples = 1024;

  Kind kind = Kind::mean;
  int32_t height = 1;
  int32_t width = 1;
  int32_t samples = 0;  // along each axis of a bin. Zero stands for one in each cell.
  float cells_per_pixel = 1;
  bool is_centred = false;  // a cell's value lies at its centre, and a box may be of any size

  void validate(const Node& node) const;
  Shape infer(const Node& node) const;
};

// Moves each box once for each class, and clips it to its image. Deltas and results are [boxes,
// classes * 4]. A delta shifts x and y in units of the box's size, and then gives the logarithms of
// the factors for width and height.
struct MoveBoxes {
  static constexpr const char* kName = "MOVE_BOXES";
  enum Input : uint8_t { kBoxes, kDeltas, kImages, kImageSizes };

  static void validate(const Node& node);
  static Shape infer(const Node& node);
};

// Suppression within each class of each image. Scores are [boxes, classes] and boxes [boxes,
// classes * 4], with those of an image adjacent. Class 0 is the background.
// Outputs, by image, class and falling score, and padded with zeros: scores, boxes, classes and
// images; then their count, for a Slice.
struct KeepBoxes {
  static constexpr const char* kName = "KEEP_BOXES";
  enum Input : uint8_t { kScores, kBoxes, kImages };
  // What a pick multiplies another's score by, given their overlap.
  enum class Decay : uint8_t {
    hard,      // 0 from `overlap` on
    linear,    // 1 - overlap from `overlap` on
    gaussian,  // exp(-overlap^2 / sigma)
  };

  float entry_score = 0;        // a box takes part if its score is above this
  float least_score = 0;        // and drops out when it decays below this
  int32_t most_per_image = -1;  // no limit if negative
  Decay decay = Decay::hard;
  float overlap = 0;
  float sigma = 1;

  void validate(const Node& node) const;
  static Shape infer(const Node& node, size_t output);
};

// Puts the anchors [anchors, 4] on each cell of a feature map, moves them as MoveBoxes does, and
// suppresses. Scores are [batch, height, width, anchors], and deltas have four times the channels.
// Outputs, by image and falling score, and padded with zeros: scores, boxes and images; then their
// count, for a Slice.
struct ProposeBoxes {
  static constexpr const char* kName = "PROPOSE_BOXES";
  enum Input : uint8_t { kScores, kDeltas, kAnchors, kImageSizes };

  PixelsPerCell stride;
  // For each image. There is no limit unless it is positive.
  int32_t most_candidates = 0;
  int32_t most_proposals = 0;
  float overlap = 0;     // from which on a pick hides a box
  float least_size = 0;  // which both sides of a candidate must exceed

  void validate(const Node& node) const;
  Shape infer(const Node& node, size_t output) const;
};

// The peak of each channel of the heatmaps [boxes, side, side, keypoints], each of which covers its
// box. A quadratic through the best cell and its neighbours refines it.
// Outputs: the height of each peak, [boxes, keypoints], and its x and y, [boxes, keypoints, 2].
struct FindKeypoints {
  static constexpr const char* kName = "FIND_KEYPOINTS";
  enum Input : uint8_t { kHeatmaps, kBoxes };

  // The curvature, absolute and relative, below which a peak is too flat to be refined.
  float flatness = 1e-5F;

  static void validate(const Node& node);
  static Shape infer(const Node& node, size_t output);
};

using RegionOps =
    OpList<PoolRegions, AlignRegions, MoveBoxes, KeepBoxes, ProposeBoxes, FindKeypoints>;

}  // namespace plait
