#include "train/targets.h"

#include <cmath>

#include "graph/node.h"

namespace plait::train {
namespace {

Shape without_unit_axes(const Shape& shape) {
  Shape kept;
  std::ranges::copy_if(shape, std::back_inserter(kept), [](int64_t length) { return length != 1; });
  return kept;
}

bool indexes(const Tensor& output, const Tensor& target, size_t axis) {
  Shape rows = output.shape;
  const bool has_classes = std::exchange(rows[axis], 1) > 1;
  return has_classes && is_numeric(target, kInteger) && is_alike(rows, target.shape);
}

size_t guessed_axis(const Tensor& output, const Tensor& target, bool sums_along_axis_1) {
  const size_t last = output.rank() - 1;
  if (last < 2) return last;
  if (indexes(output, target, 1) && indexes(output, target, last)) {
    fail(ErrorCode::invalid_argument,
         "the classes of '{}', which is {}, may lie along axis 1 or {}; set class_axis",
         output.name, output, last);
  }
  if (indexes(output, target, last)) return last;
  return indexes(output, target, 1) || sums_along_axis_1 || output.shape[last] == 1 ? 1 : last;
}

size_t class_axis(const Tensor& output, const Tensor& target, const ClassClues& clues) {
  if (!clues.chosen_axis) {
    return clues.softmax_axis ? *clues.softmax_axis
                              : guessed_axis(output, target, clues.sums_along_axis_1);
  }
  const int64_t axis = *clues.chosen_axis + (*clues.chosen_axis < 0 ? std::ssize(output.shape) : 0);
  if (axis < 0 || axis >= output.rank() || clues.softmax_axis.value_or(axis) != axis) {
    fail(ErrorCode::invalid_argument, "class_axis is {}, but '{}' is {}{}", *clues.chosen_axis,
         output.name, output, clues.softmax_axis ? ", and a softmax along another axis" : "");
  }
  return axis;
}

}  // namespace

bool is_alike(const Shape& a, const Shape& b) {
  return without_unit_axes(a) == without_unit_axes(b);
}

Classes classes_of(const Tensor& output, const Tensor& target, const ClassClues& clues) {
  const size_t axis = output.rank() > 0 ? class_axis(output, target, clues) : 0;
  // The first axis is the batch, unless all of it is given one label.
  if (output.rank() == 0 || output.shape[axis] < 2 ||
      (axis == 0 && (output.rank() > 1 || target.elements() != 1))) {
    fail(ErrorCode::invalid_argument,
         "cross_entropy needs two classes or more for each sample, but '{}' is {}; for a single "
         "score, use squared_error",
         output.name, output);
  }
  if (indexes(output, target, axis)) return {axis, true};
  if (is_alike(output.shape, target.shape)) return {axis, false};
  fail(
      ErrorCode::invalid_argument,
      "the target for the output '{}' is {}; expected the shape {}, or one integer for each row of "
      "classes",
      output.name, target, output.shape);
}

bool sums_to_one(const Tensor& target, const std::byte* data, size_t axis) {
  constexpr double kLeeway = 0.02;  // for probabilities that were rounded
  const auto [outer, length, inner] = split_at(target.shape, axis);
  for (int64_t row = 0; row < outer * inner; ++row) {
    const int64_t first = row / inner * length * inner + row % inner;
    double sum = 0;
    for (int64_t i = 0; i < length; ++i) {
      const auto chance = element_as<float>(target.dtype, data, first + i * inner);
      sum += chance >= 0 ? chance : NAN;
    }
    if (!(std::abs(sum - 1) <= kLeeway)) return false;
  }
  return true;
}

void check_labels(const Tensor& output, const Classes& classes, DType type, const std::byte* data) {
  if (!classes.are_indexed) {
    if (sums_to_one({.dtype = type, .shape = output.shape}, data, classes.axis)) return;
    fail(ErrorCode::invalid_argument,
         "the target for the output '{}' must be probabilities that add up to 1 along axis {}",
         output.name, classes.axis);
  }
  const int64_t count = output.shape[classes.axis];
  for (int64_t row = 0; row < output.elements() / count; ++row) {
    const auto label = element_as<int64_t>(type, data, row);
    if (label >= 0 && label < count) continue;
    fail(ErrorCode::invalid_argument, "a label is {}; the output '{}' has the classes 0 to {}",
         label, output.name, count - 1);
  }
}

}  // namespace plait::train
