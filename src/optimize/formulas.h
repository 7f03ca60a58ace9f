// What rewrites need to recognize a formula in float32 arithmetic.
#pragma once

#include <optional>
#include <set>

#include "optimize/optimize.h"

namespace plait {

// Adding a large number rounds away low bits, which some models do on purpose: x + 2^23 - 2^23 is a
// whole number. So no rewrite moves arithmetic across a term that is larger than this.
inline constexpr double kLargestMovedTerm = 256;

// The value of a float32 constant that has no axes, and so changes no shape by broadcasting.
inline std::optional<float> scalar_in(const Tensor& tensor) {
  if (!tensor.is_constant() || tensor.dtype != DType::f32 || tensor.rank() > 0) return std::nullopt;
  return element_as<float>(tensor.dtype, tensor.constant.data(), 0);
}

// Whether it is a float32 constant whose only long axis, if any, is the last.
inline bool is_row_constant(const Tensor& tensor) {
  return tensor.is_constant() && tensor.dtype == DType::f32 && tensor.elements() > 0 &&
         (tensor.rank() == 0 || tensor.elements() == tensor.shape.back());
}

// Of an operation with two inputs, the one that is not `id`.
inline TensorId other_input(const Operation& operation, TensorId id) {
  return operation.inputs[operation.inputs[0] == id ? 1 : 0];
}

// Whether it is that kind of Unary or Binary, with no activation.
template <class Op>
bool is_plain(const Operation& operation, typename Op::Kind kind) {
  const Op* op = operation.as<Op>();
  return op != nullptr && op->kind == kind && op->activation.is_identity();
}

// Records that `host` now stands for the parts too, unless one of them must stay apart.
inline bool fold_parts(const Graph& graph, const std::set<OperationId>& parts, Operation& host,
                       MayFold may_fold) {
  const auto is_allowed = [&](OperationId part) { return may_fold(graph.operations[part], host); };
  if (!std::ranges::all_of(parts, is_allowed)) return false;
  for (const OperationId part : parts) host.adopt_origins(graph.operations[part]);
  return true;
}

}  // namespace plait
