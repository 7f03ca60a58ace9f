// What NNAPI's operands are in the graph.
#pragma once

#include <string>

#include "compat/nnapi/translate/definition.h"
#include "graph/tensor.h"

namespace plait::nnapi {

bool is_scalar(const Operand& operand);
bool is_float16(const Operand& operand);
// Such as "TENSOR_FLOAT32".
std::string type_name(int32_t code);

// A dimension that is unknown becomes 1, and leaves the shape open.
Tensor tensor_of(const Definition& definition, uint32_t index);

// Whether the operand's dimensions, as far as it states them, are these.
bool may_have_shape(const Operand& operand, const Shape& shape);

}  // namespace plait::nnapi
