// How a target lies against the output that it is for.
#pragma once

#include <optional>

#include "graph/tensor.h"

namespace plait::train {

// Whether they differ only by axes of length 1.
bool is_alike(const Shape& a, const Shape& b);

// What is known of an output's classes, apart from the shapes.
struct ClassClues {
  std::optional<int64_t> chosen_axis;  // by the user
  std::optional<size_t> softmax_axis;  // if the output is a softmax
  bool sums_along_axis_1 = false;      // the target does, to 1, and along its last axis does not
};

// For cross-entropy.
struct Classes {
  size_t axis = 0;
  bool are_indexed = false;  // the target has a class for each row, and not probabilities
};

// Without a clue they lie along the last axis, or along axis 1 as in PyTorch's images. Throws
// invalid_argument if the target suits neither, or both.
Classes classes_of(const Tensor& output, const Tensor& target, const ClassClues& clues);

// Whether each row along that axis is probabilities. `data` has the target's elements.
bool sums_to_one(const Tensor& target, const std::byte* data, size_t axis);

// Throws invalid_argument for an index that is no class, or for a row that is no probabilities.
void check_labels(const Tensor& output, const Classes& classes, DType type, const std::byte* data);

}  // namespace plait::train
