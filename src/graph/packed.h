// Reads constants whose type is `packed`. BlockEncoding, in tensor.h, says how they lie.
#pragma once

#include <span>

#include "graph/tensor.h"

namespace plait {

// How many blocks there are along each axis. The last may be cut short.
Shape block_counts(const Tensor& packed);

// Checks that there is a scale, and maybe a zero point, for each block.
void verify_blocks(const Tensor& packed);

// The real values of the elements from `first` on, of a constant with scales.
void decode(const Tensor& packed, int64_t first, std::span<float> values);

// The first codes of a constant, each as an int8 or a uint8.
void unpack(const Tensor& packed, std::span<std::byte> codes);

// The type that holds one code.
inline DType code_type(const Tensor& packed) {
  return packed.blocks->is_signed ? DType::i8 : DType::u8;
}

}  // namespace plait
