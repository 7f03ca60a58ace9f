// The activations that a recurrent layer or a fused product names, which are operators too.
#pragma once

#include "graph/value.h"

namespace plait::onnx {

struct NamedActivation {
  std::string_view name;
  Value (*formula)(Value x, float alpha, float beta);
  size_t parameters = 0;  // how many of the two it has
  float alpha = 0;
  float beta = 0;

  // Of any letter case, with its default parameters. Refuses one that plait lacks.
  static NamedActivation find(std::string_view name);

  Value operator()(Value x) const { return formula(x, alpha, beta); }
};

}  // namespace plait::onnx
