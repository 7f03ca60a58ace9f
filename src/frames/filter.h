// Which pixels along an axis make up each one of a resized picture, and by what weights.
//
// The filter is a triangle between pixels' centres, cut off at the edges. It spans two pixels,
// which is bilinear interpolation, or with `antialias` widens as the picture shrinks.
#pragma once

#include <vector>

#include "frames/row_kernels.h"

namespace plait::frames {

// The pixels from `start` on go from one length to another.
struct Scaling {
  int64_t start = 0;
  int64_t from = 0;
  int64_t to = 0;
  bool antialias = false;

  bool operator==(const Scaling&) const = default;
};

struct Taps {
  int64_t first;
  std::span<const float> weights;
};

// Both keep their memory for the next Scaling, and are left alone by the same one.

class Filter {
 public:
  void prepare(const Scaling& scaling);

  Taps taps(int64_t target) const {
    const Run& run = runs_[target];
    return {run.first, std::span(weights_).subspan(target * most_taps_, run.count)};
  }
  int64_t most_taps() const { return most_taps_; }

 private:
  struct Run {
    int32_t first;
    int32_t count;
  };

  Scaling scaling_;
  int64_t most_taps_ = 0;
  std::vector<Run> runs_;
  std::vector<float> weights_;
};

// A Filter as the row kernels read it.
class PairedFilter {
 public:
  void prepare(const Scaling& scaling);

  const TapPairs& pairs() const { return pairs_; }

 private:
  Scaling scaling_;
  Filter filter_;
  std::vector<int32_t> columns_;
  std::vector<float> weights_;
  TapPairs pairs_{};
};

}  // namespace plait::frames
