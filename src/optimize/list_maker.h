// Adds the operations that compute a list of Lengths. Each is added once, however many ask for it.
#pragma once

#include <map>

#include "graph/builder.h"
#include "optimize/symbolic_shapes.h"

namespace plait {

class ListMaker {
 public:
  explicit ListMaker(GraphBuilder& builder) : builder_(builder) {}

  // `dtype` is int32 or int64, unless every length is a number.
  TensorId make(const Lengths& lengths, DType dtype, bool is_scalar = false);

 private:
  TensorId build(const Lengths& lengths, DType dtype, bool is_scalar);
  TensorId constant(const Lengths& numbers, DType dtype, bool is_scalar);
  TensorId shape_of(TensorId id, DType dtype);

  GraphBuilder& builder_;
  std::map<std::tuple<Lengths, DType, bool>, TensorId> lists_;
  std::map<std::pair<TensorId, DType>, TensorId> shapes_;
};

}  // namespace plait
