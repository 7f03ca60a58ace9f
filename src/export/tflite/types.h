// Types and lengths as the format states them.
#pragma once

#include <string_view>

#include "graph/tensor.h"
#include "import/tflite/tensors.h"

namespace plait::writer {

// Null if the format has no type of that name, such as "float32" or "int4".
inline std::optional<uint8_t> find_type_code(std::string_view name) {
  for (uint8_t code = 0; code < UINT8_MAX; ++code) {
    if (name == tflite::type_name(code)) return code;
  }
  return std::nullopt;
}

// The only packed constants that are written are those of int4.
inline uint8_t type_code(const Tensor& tensor) {
  return find_type_code(tensor.blocks ? "int4" : to_string(tensor.dtype)).value_or(0);
}

inline std::vector<int32_t> in_int32(const Shape& shape) { return {shape.begin(), shape.end()}; }

}  // namespace plait::writer
