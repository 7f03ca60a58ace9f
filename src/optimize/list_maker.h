// Adds the operations that compute a list of Lengths. Each is added once, however many ask for it.
#pragma once

#include <map>

#include "graph/value.h"
#include "optimize/symbolic_shapes.h"

namespace plait {

class ListMaker {
 public:
  explicit ListMaker(GraphBuilder& builder) : builder_(builder) {}

  // `dtype` is int32 or int64, unless every length is a number.
  Value make(const Lengths& lengths, DType dtype = DType::i64, bool is_scalar = false);

 private:
  Value build(const Lengths& lengths, DType dtype, bool is_scalar);
  Value numbers(const Lengths& lengths, DType dtype, bool is_scalar);

  GraphBuilder& builder_;
  std::map<std::tuple<Lengths, DType, bool>, Value> lists_;
  std::map<DType, std::map<TensorId, TensorId>> shapes_;
};

}  // namespace plait
