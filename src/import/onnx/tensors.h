// ONNX's types of element, and its tensors as the graph's.
#pragma once

#include "import/onnx/document.h"

namespace plait::onnx {

// Throws for a type that the graph lacks.
DType dtype_of(ElementType type);
ElementType element_type_of(DType dtype);
// How many bytes of a tensor each number of its list stands for.
size_t listed_size(ElementType type);

// By its type and shape; 0 if `constant_of` would refuse those.
size_t stored_bytes(const TensorDef& stored);
// It points into the file if it is aligned there.
Tensor constant_of(const TensorDef& stored);
// Each open dimension has the placeholder 1.
Shape placeholder_shape(const std::vector<int64_t>& dims);

}  // namespace plait::onnx
