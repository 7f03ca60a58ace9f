// How one tensor's values are spread, and the 8-bit range that loses least of them.
//
// A narrower range has finer steps but clips more. The squared error of either kind follows from
// the counts, so the search needs no second look at the data.
#pragma once

#include <cstdint>

#include "quantize/range.h"

namespace plait::quantize {

class Histogram {
 public:
  // `extent` is finite and not empty. A value beyond it counts as its end.
  explicit Histogram(Range extent);

  void add(std::span<const float> values);
  Range best_range() const;

 private:
  Range extent_;
  std::vector<uint64_t> counts_;
  // What the whole extent really loses. Values that lie on its steps, as pixels may, lose nothing.
  double unclipped_error_ = 0;
};

}  // namespace plait::quantize
