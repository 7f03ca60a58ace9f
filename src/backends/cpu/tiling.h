// How a dense product is cut into tasks: bands of output rows, times groups of panels.
#pragma once

#include "backends/cpu/packing.h"

namespace plait::cpu {

struct Tiling {
  int64_t band_rows;
  int64_t bands;        // in each image
  int64_t band_pieces;  // more than one only if there are too few rows for the threads
  int64_t panel_groups;
  bool parallel;
};

// A product that reads each pixel once, seen as one image that is one pixel wide. Its bands can
// then end anywhere. Any other comes back as it is.
ConvGeometry flattened(const ConvGeometry& conv);

Tiling choose_tiling(const ConvGeometry& conv, const WeightLayout& layout, int lanes, int threads);

}  // namespace plait::cpu
