// OrtTypeInfo and OrtTensorTypeAndShapeInfo, which are one thing here, since every value is a
// tensor.
#pragma once

#include "graph/tensor.h"

namespace plait::ort {

struct TypeInfo {
  static constexpr int64_t kOpen = -1;

  int element = 0;  // ONNX's number for the type
  std::vector<int64_t> dims;
  std::vector<std::string> names;  // of the first axes, or of none
  bool has_shape = true;
};

int element_number(DType dtype);
// Throws for a type that plait lacks.
DType dtype_numbered(int element);

}  // namespace plait::ort
