#include "quantize/roles.h"

#include "quantize/float_model.h"

namespace plait::quantize {
namespace {

// LiteRT's integer kernels go no further.
constexpr size_t kMostIntegerAxes = 5;

bool holds_reals(const Tensor& constant) {
  return constant.is_constant() && constant.elements() > 0 &&
         (widened(constant.dtype) == DType::f32 || constant.is_quantized() ||
          (constant.blocks && constant.blocks->has_scales()));
}

Role arithmetic_if(bool condition) { return condition ? Role::arithmetic : Role::none; }

Role role_of_unary(const Unary& unary, bool is_wide) {
  using enum Unary::Kind;
  if (unary.kind == identity) return Role::move;
  if (!unary.activation.is_identity()) return Role::none;
  switch (unary.kind) {
    case logistic:
    case tanh:
    case swish: return Role::arithmetic;
    case leaky_relu: return arithmetic_if(unary.slope > 0 && unary.slope < 1);
    case hard_swish:
    case gelu:
    case gelu_tanh: return arithmetic_if(!is_wide);
    default: return Role::none;
  }
}

Role role_of_binary(const Binary& binary, bool is_wide) {
  switch (binary.kind) {
    case Binary::Kind::add:
    case Binary::Kind::subtract:
    case Binary::Kind::multiply: return Role::arithmetic;
    case Binary::Kind::prelu: return arithmetic_if(!is_wide);
    case Binary::Kind::maximum:
    case Binary::Kind::minimum: return Role::move;
    default: return Role::none;
  }
}

Role role_without_weights(const Graph& graph, const Operation& operation, bool is_wide) {
  if (const auto* unary = operation.as<Unary>()) return role_of_unary(*unary, is_wide);
  if (const auto* binary = operation.as<Binary>()) return role_of_binary(*binary, is_wide);
  if (const auto* pool = operation.as<Pool>()) {
    return pool->kind == Pool::Kind::l2 ? Role::none : Role::move;
  }
  if (const auto* reduce = operation.as<Reduce>()) {
    return arithmetic_if(reduce->kind == Reduce::Kind::mean && !is_wide);
  }
  // Steps of 1/256 would erase the weights of an attention, so only a model's last one will do.
  if (operation.is_one_of<Softmax>()) {
    return arithmetic_if(std::ranges::count(graph.outputs, operation.outputs[0]) > 0);
  }
  const bool moves =
      operation.is_one_of<Reshape, Transpose, Concat, Pad, Slice, StridedSlice, SliceAxes, Cut,
                          Resize, ResizeNearest, SpaceToDepth, SpaceToBatch, MirrorPad>();
  return moves ? Role::move : Role::none;
}

}  // namespace

Role role_of(const Graph& graph, const Operation& operation, DType activations) {
  if (operation.outputs.empty()) return Role::none;
  const Node node = graph.node(operation);
  if (!is_activation(node.output()) || node.output().elements() == 0) return Role::none;
  if (const auto* gather = operation.as<Gather>()) {
    const bool is_table = holds_reals(node.input()) && node.input().rank() == 2;
    return is_table && gather->takes_rows() ? Role::table : Role::none;
  }
  if (operation.is_one_of<Conv, FullyConnected, TransposeConv>()) {
    const bool is_layer =
        is_activation(node.input()) && holds_reals(node.input(1)) && node.are_known_from(1);
    return is_layer ? Role::layer : Role::none;
  }
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (node.has_input(i) && node.input(i).rank() > kMostIntegerAxes) return Role::none;
  }
  if (!is_real_operand(graph, operation, 0)) return Role::none;
  return role_without_weights(graph, operation, activations == DType::i16);
}

bool is_real_operand(const Graph& graph, const Operation& operation, size_t input) {
  const Node node = graph.node(operation);
  if (input > 0 && operation.has_weights()) return false;
  return node.has_input(input) && node.input(input).dtype == DType::f32;
}

std::optional<Range> prescribed_range(const Operation& operation) {
  const auto* unary = operation.as<Unary>();
  if (unary != nullptr && unary->kind == Unary::Kind::tanh) return Range{-1, 1};
  if (unary != nullptr && unary->kind == Unary::Kind::logistic) return Range{0, 1};
  if (operation.is_one_of<Softmax>()) return Range{0, 1};
  return std::nullopt;
}

Range sensitive_range(const Operation& operation) {
  const auto* unary = operation.as<Unary>();
  if (unary == nullptr) return kAllValues;
  switch (unary->kind) {
    case Unary::Kind::identity: return {unary->activation.min, unary->activation.max};
    case Unary::Kind::hard_swish: return {-3, INFINITY};
    case Unary::Kind::gelu:
    case Unary::Kind::gelu_tanh: return {-4, INFINITY};
    case Unary::Kind::swish: return {-9, INFINITY};
    case Unary::Kind::logistic: return {-9, 9};
    case Unary::Kind::tanh: return {-4.5F, 4.5F};
    default: return kAllValues;
  }
}

}  // namespace plait::quantize
