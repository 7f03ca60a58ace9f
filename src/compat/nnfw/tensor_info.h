// Between plait's types and shapes and nnfw_tensorinfo.
#pragma once

#include <optional>
#include <span>

#include "graph/tensor.h"
#include "nnfw.h"

namespace plait::nnfw {

// Nothing if the API has no name for the type, or no room for the dimensions.
std::optional<nnfw_tensorinfo> tensor_info(DType dtype, std::span<const int64_t> dims);
// Throws in that case.
nnfw_tensorinfo tensor_info(const Tensor& tensor);

// Throws unless the rank is in range and every dimension is above zero.
Shape shape_of(const nnfw_tensorinfo& info);

// Throws as that does, or for an unknown type.
size_t bytes_of(const nnfw_tensorinfo& info);

// Throws unless a buffer of this type suits the tensor. UINT8 stands for the bytes of a type that
// has no NNFW_TYPE.
void check_buffer_type(const Tensor& tensor, NNFW_TYPE type);

}  // namespace plait::nnfw
