// The real values that a quantized tensor is to cover.
#pragma once

#include <vector>

namespace plait::quantize {

struct Range {
  float min = 0;
  float max = 0;
};

// One for each float value that a model takes or computes. Their number and order follow from the
// model and its input shapes alone, so they can be stored and used by another process.
using Ranges = std::vector<Range>;

}  // namespace plait::quantize
