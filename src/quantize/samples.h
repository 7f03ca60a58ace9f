// Typical inputs of a model, from which ranges are chosen and on which error is measured.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/tensor.h"

namespace plait::quantize {

struct Array {
  Shape shape;
  SharedBytes data;  // aligned, and of the type that the model's input has
};

struct Sample {
  std::string name;  // for messages
  std::vector<Array> inputs;
};

// They are read several times over, one at a time, so that they need not all be in memory.
struct Samples {
  size_t count = 0;
  std::function<Sample(size_t index)> read;
};

}  // namespace plait::quantize
