// Expands sparse constants.
#pragma once

#include "graph/tensor.h"
#include "import/flatbuffer.h"

namespace plait::tflite {

// All elements of `tensor`, given those that are stored. Checks every index in `sparsity`.
SharedBytes densify(const flat::Table& sparsity, const SharedBytes& values, const Tensor& tensor);

// The segments or the indices of a sparse level, from the union that holds them.
std::vector<int32_t> sparse_indices(uint8_t tag, const flat::Table& table);

}  // namespace plait::tflite
