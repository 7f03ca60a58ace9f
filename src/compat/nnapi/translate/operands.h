// What NNAPI's operands are in the graph.
#pragma once

#include <span>

#include "compat/nnapi/translate/definition.h"
#include "graph/tensor.h"

namespace plait::nnapi {

struct OperandKind {
  enum class Scale : uint8_t { none, optional, required };

  const char* name;
  DType dtype;  // means nothing for a MODEL
  bool is_tensor = false;
  Scale scale = Scale::none;  // of the whole tensor
  int32_t min_zero_point = 0;
  int32_t max_zero_point = 0;
};

// By OperandCode.
std::span<const OperandKind> operand_kinds();
inline const OperandKind& kind_of(const Operand& operand) { return operand_kinds()[operand.code]; }

inline bool has_dimensions(const Operand& operand) { return kind_of(operand).is_tensor; }
inline bool is_float16(const Operand& operand) { return kind_of(operand).dtype == DType::f16; }

// A dimension that is unknown becomes 1, and leaves the shape open.
Tensor tensor_of(const Definition& definition, uint32_t index);

// Whether the operand's dimensions, as far as it states them, are these.
bool may_have_shape(const Operand& operand, const Shape& shape);

}  // namespace plait::nnapi
