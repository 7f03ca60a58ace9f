// Expands constants that a file stores in less room than the graph holds them in.
#pragma once

#include "graph/tensor.h"
#include "import/flatbuffer.h"

namespace plait::tflite {

// Two signed values from each byte, the low half first. `packed` holds at least `count`.
SharedBytes unpack_int4(const SharedBytes& packed, size_t count);

// All elements of `tensor`, given those that are stored. Checks every index in `sparsity`.
SharedBytes densify(const flat::Table& sparsity, const SharedBytes& values, const Tensor& tensor);

// The float32 values of an 8-bit constant that has a scale for each block along its last axis.
SharedBytes dequantize_blocks(const Tensor& stored, const Tensor& scales, int32_t block_size);

// The segments or the indices of a sparse level, from the union that holds them.
std::vector<int64_t> sparse_indices(uint8_t tag, const flat::Table& table);

}  // namespace plait::tflite
