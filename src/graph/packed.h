// Reads constants whose type is `packed`. BlockEncoding, in tensor.h, says how they lie.
#pragma once

#include <span>

#include "graph/tensor.h"

namespace plait {

// Makes the tensor a packed one.
void pack_as(Tensor& tensor, BlockEncoding encoding);
// Rows of records. As in the runtimes that write them, a product may round its input.
BlockEncoding encoding_in(const RecordType& type, size_t rank);

// How many blocks there are along each axis. The last may be cut short.
Shape block_counts(const Tensor& packed);

// Checks that there is a scale, and maybe a zero point, for each block.
void verify_blocks(const Tensor& packed);

// Products work on runs of this many weights, or twice as many, that share a scale.
inline constexpr int64_t kShortestBlock = 16;
// Whether a product that sums along this axis can take the matrix as it is.
bool suits_products(const Tensor& packed, size_t axis);

// The real values of the elements from `first` on, of a constant with scales. Records are not cut.
void decode(const Tensor& packed, int64_t first, std::span<float> values);

// The first codes of a constant, each as an int8 or a uint8.
void unpack(const Tensor& packed, std::span<std::byte> codes);

// The type that holds one code.
inline DType code_type(const Tensor& packed) {
  return packed.blocks->is_signed ? DType::i8 : DType::u8;
}

// One row of a constant that has scales and no records. A row spans the last axis.
class PackedRow {
 public:
  PackedRow(const Tensor& packed, int64_t row);

  int32_t code(int64_t column) const;
  // These two count the row's blocks.
  float scale(int64_t block) const;
  float zero_point(int64_t block) const;
  // The first codes. Signed ones gain half their range, so that none is negative.
  void unsigned_codes(std::span<uint8_t> to) const;

 private:
  const BlockEncoding& encoding_;
  const std::byte* codes_;
  int64_t first_code_;
  int64_t first_scale_;
  int64_t first_zero_point_;
};

}  // namespace plait
