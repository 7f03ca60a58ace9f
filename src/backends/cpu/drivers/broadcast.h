// Walks an output whose inputs broadcast, in blocks of rows and columns that a kernel takes whole.
#pragma once

#include <array>

#include "graph/shape.h"

namespace plait::cpu {

template <size_t kInputs>
class Broadcast {
 public:
  // Counted in elements. The output's part is contiguous from `first`.
  struct Block {
    int64_t first;
    int64_t rows;
    int64_t columns;
    std::array<int64_t, kInputs> offsets;
  };

  // Keeps as few axes as can express the broadcast, but two at least: the rows and the columns.
  Broadcast(const Shape& output, const std::array<Shape, kInputs>& inputs) {
    std::array<Coordinates, kInputs> given;
    for (size_t i = 0; i < kInputs; ++i) given[i] = broadcast_strides(inputs[i], output);
    for (size_t axis = output.size(); axis-- > 0;) {
      if (output[axis] == 1) continue;
      bool continues = !shape_.empty();
      for (size_t i = 0; continues && i < kInputs; ++i) {
        continues = given[i][axis] == strides_[i].back() * shape_.back();
      }
      if (continues) {
        shape_.back() *= output[axis];
      } else {
        shape_.push_back(output[axis]);
        for (size_t i = 0; i < kInputs; ++i) strides_[i].push_back(given[i][axis]);
      }
    }
    while (shape_.size() < 2) {
      shape_.push_back(1);
      for (Coordinates& strides : strides_) strides.push_back(0);
    }
    std::ranges::reverse(shape_);
    for (Coordinates& strides : strides_) std::ranges::reverse(strides);
  }

  int64_t row_stride(size_t input) const { return strides_[input][shape_.size() - 2]; }
  // Whether one value of the input serves a whole row.
  bool repeats(size_t input) const { return strides_[input].back() == 0; }

  // Covers the output's elements [begin, end). A block is whole rows, or else part of one.
  template <class Visit>
  void for_each_block(int64_t begin, int64_t end, const Visit& visit) const {
    const size_t rows = shape_.size() - 2;
    while (begin < end) {
      const Coordinates position = position_of(begin, shape_);
      Block block{begin, 1, std::min(end - begin, shape_.back() - position.back())};
      if (block.columns == shape_.back()) {
        block.rows = std::min((end - begin) / block.columns, shape_[rows] - position[rows]);
      }
      for (size_t i = 0; i < kInputs; ++i) block.offsets[i] = offset_of(position, strides_[i]);
      visit(block);
      begin += block.rows * block.columns;
    }
  }

 private:
  Shape shape_;
  std::array<Coordinates, kInputs> strides_;
};

}  // namespace plait::cpu
