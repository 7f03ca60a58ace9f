// A depthwise convolution, ready to compute any rows of its output. Where its groups have
// several inputs or outputs, it reads rows that have been spread (spreading.h).
#pragma once

#include "backends/cpu/packing/product_operands.h"

namespace plait::cpu {

// Where the rows of one image are: all of them, or the latest few in a ring.
struct RowRing {
  std::byte* data;
  size_t pitch;
  int64_t capacity;
  int64_t first = 0;  // the row that `data` held first

  int64_t slot(int64_t row) const {
    return row - first < capacity ? row - first : (row - first) % capacity;
  }
  std::byte* operator[](int64_t row) const { return data + slot(row) * pitch; }
};

class DepthwiseRows {
 public:
  // Some rows, and some vectors of their channels.
  struct Piece {
    int64_t first_row;
    int64_t rows;
    int64_t first_vector;
    int64_t end_vector;
  };

  DepthwiseRows(const ConvGeometry& conv, const Job& job);

  const ConvGeometry& conv() const { return conv_; }
  const ProductOperands& operands() const { return operands_; }
  size_t element_bytes() const { return element_bytes_; }
  size_t input_pitch() const { return planes_ * plane_bytes_; }
  size_t output_pitch() const {
    return conv_.width.output * conv_.output_channels * element_bytes_;
  }
  size_t scratch_bytes() const { return pointer_bytes() + round_up(plane_bytes_, kAlignment); }
  int64_t vectors() const { return divide_up<int64_t>(conv_.output_channels, kernels_.lanes); }
  int64_t cycles() const;

  // `ready` is at the first of the rows.
  void run(const RowRing& input, const Piece& piece, const ProductOperands::Ready& ready,
           std::byte* scratch) const;

 private:
  int64_t window_rows() const { return conv_.height.size * planes_; }
  size_t pointer_bytes() const {
    return round_up(rows_in_call() * pointers_ * sizeof(void*), kAlignment);
  }
  int64_t rows_in_call() const;
  void point_at_window(const RowRing& input, int64_t row, const std::byte* padding,
                       const std::byte** window) const;
  void turn_column(int64_t first_row, DepthwiseArgs& args) const;

  ConvGeometry conv_;
  const ProductKernels& kernels_;
  int depth_;
  int64_t planes_;
  int64_t pointers_;  // to the rows of one window
  size_t element_bytes_;
  size_t plane_bytes_;
  int32_t zero_point_;
  ProductOperands operands_;
};

}  // namespace plait::cpu
