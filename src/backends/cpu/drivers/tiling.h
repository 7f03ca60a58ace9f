// How a dense product is cut into tasks: bands of output rows, times groups of panels.
#pragma once

#include "backends/cpu/packing/packing.h"

namespace plait::cpu {

// Weights up to this size stay in the second-level cache.
inline constexpr int64_t kResidentWeightBytes = 256 << 10;

struct Tiling {
  int64_t band_rows;
  int64_t bands;        // in each image
  int64_t band_pieces;  // more than one only if there are too few rows for the threads
  int64_t panel_groups;
  bool parallel;

  std::span<const Panel> panel_group(const WeightLayout& layout, int64_t index) const {
    const std::span panels(layout.panels());
    const size_t begin = panels.size() * index / panel_groups;
    return panels.subspan(begin, panels.size() * (index + 1) / panel_groups - begin);
  }
};

// A product that reads each pixel once, seen as one image that is one pixel wide. Its bands can
// then end anywhere. Any other comes back as it is.
ConvGeometry flattened(const ConvGeometry& conv);

// An estimate, for one thread.
int64_t product_cycles(const WeightLayout& layout);

// A band is at least a whole row, and that of a long sound may take seconds. So it is computed in
// slices of so many pixels, between which the run can be cancelled.
int64_t pixels_in_slice(const WeightLayout& layout);

Tiling choose_tiling(const WeightLayout& layout, int threads);

}  // namespace plait::cpu
