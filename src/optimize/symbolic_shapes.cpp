#include "optimize/symbolic_shapes.h"

#include "graph/infer.h"
#include "graph/ranks.h"
#include "optimize/symbolic_rules.h"

namespace plait {
namespace {

constexpr int64_t kLongestShortList = 2 * kMaxRank;

Lengths numbers(const Shape& shape) {
  Lengths lengths;
  for (const int64_t length : shape) lengths.push_back({length});
  return lengths;
}

}  // namespace

std::optional<Length> product(std::span<const Length> lengths) {
  Length result;
  for (const Length& each : lengths) {
    if (__builtin_mul_overflow(result.factor, each.factor, &result.factor)) return std::nullopt;
    result.unknowns.insert(result.unknowns.end(), each.unknowns.begin(), each.unknowns.end());
  }
  if (result.factor == 0) return Length{0};
  const bool is_in_range = result.factor >= -kMaxElements && result.factor <= kMaxElements;
  if (!is_in_range || result.unknowns.size() > kMaxRank) return std::nullopt;
  std::ranges::sort(result.unknowns);
  return result;
}

std::optional<Length> quotient(const Length& dividend, const Length& divisor) {
  if (divisor.factor <= 0 || dividend.factor % divisor.factor != 0 ||
      !std::ranges::includes(dividend.unknowns, divisor.unknowns)) {
    return std::nullopt;
  }
  Length result{dividend.factor / divisor.factor};
  std::ranges::set_difference(dividend.unknowns, divisor.unknowns,
                              std::back_inserter(result.unknowns));
  return result;
}

std::optional<Lengths> ShortList::lengths() const {
  Lengths all;
  for (const std::optional<Length>& item : items) {
    if (!item) return std::nullopt;
    all.push_back(*item);
  }
  return all;
}

SymbolicShapes::SymbolicShapes(Graph& graph) : graph_(graph) {
  for (const TensorId id : graph.inputs) {
    const Tensor& input = graph.tensors[id];
    if (!input.fixed_axes) continue;
    Lengths lengths = numbers(input.shape);
    for (size_t axis = 0; axis < lengths.size(); ++axis) {
      if ((*input.fixed_axes >> axis & 1) == 0) lengths[axis] = {1, {{id, axis}}};
    }
    shapes_[id] = lengths;
  }
}

std::optional<Lengths> SymbolicShapes::shape(TensorId id) const {
  if (graph_.tensors[id].is_constant()) return numbers(graph_.tensors[id].shape);
  const auto found = shapes_.find(id);
  return found != shapes_.end() ? std::optional(found->second) : std::nullopt;
}

Length SymbolicShapes::length(TensorId id, size_t axis) const {
  const std::optional<Lengths> all = shape(id);
  return all && axis < all->size() ? (*all)[axis] : Length{1, {{id, axis}}};
}

std::optional<ShortList> SymbolicShapes::list(TensorId id) const {
  if (id == kAbsent) return std::nullopt;
  const Tensor& tensor = graph_.tensors[id];
  if (!tensor.is_constant()) {
    const auto found = lists_.find(id);
    return found != lists_.end() ? std::optional(found->second) : std::nullopt;
  }
  if (!is_numeric(tensor, kIndex | kBool) || tensor.rank() > 1 ||
      tensor.elements() > kLongestShortList) {
    return std::nullopt;
  }
  ShortList result{.is_scalar = tensor.rank() == 0};
  for (int64_t i = 0; i < tensor.elements(); ++i) {
    result.items.emplace_back(Length{element_as<int64_t>(tensor.dtype, tensor.constant.data(), i)});
  }
  return result;
}

// States the inputs' ranks and exact shapes in the form that the graph's own rules read.
void SymbolicShapes::publish_inputs(const Operation& operation) {
  while (knowledge_.size() < graph_.tensors.size()) knowledge_.add({});
  for (const TensorId input : operation.inputs) {
    const std::optional<Lengths> lengths = input != kAbsent ? shape(input) : std::nullopt;
    if (!lengths) continue;
    knowledge_[input] = {lengths->size()};
    if (!are_numbers(*lengths)) continue;
    Shape exact;
    for (const Length& each : *lengths) exact.push_back(each.factor);
    check_shape(exact);
    graph_.tensors[input].shape = exact;
    knowledge_[input].is_exact = true;
  }
}

bool SymbolicShapes::infer_exactly(const Operation& operation) {
  const auto is_exact = [&](TensorId id) { return id == kAbsent || knowledge_[id].is_exact; };
  if (!std::ranges::all_of(operation.inputs, is_exact) ||
      !has_constant_shape_operands(graph_, operation)) {
    return false;
  }
  infer_outputs(graph_, operation);
  for (const TensorId id : operation.outputs) shapes_[id] = numbers(graph_.tensors[id].shape);
  return true;
}

// Where no rule tells the lengths, the rank may still be known.
void SymbolicShapes::infer_partly(const Operation& operation, size_t output) {
  std::optional<PartialShape> found = shape_rule(*this, graph_, operation, output);
  if (!found) {
    const Outline outline = outline_of(graph_, knowledge_, operation, output);
    if (outline.shape) found = PartialShape(outline.shape->size());
  }
  if (!found || found->size() > kMaxRank) return;
  const TensorId id = operation.outputs[output];
  Lengths& lengths = shapes_[id];
  for (const std::optional<Length>& each : *found) {
    lengths.push_back(each.value_or(Length{1, {{id, lengths.size()}}}));
  }
}

// An operation that breaks a rule tells nothing. It may lie in a branch that is never taken.
void SymbolicShapes::follow(const Operation& operation) try {
  if (operation.is_opaque()) return;
  const TensorId first = operation.outputs[0];
  publish_inputs(operation);
  const bool is_exact = infer_exactly(operation);
  for (size_t i = 0; i < operation.outputs.size() && !is_exact; ++i) infer_partly(operation, i);
  if (operation.as<ShapeOf>() != nullptr) measured_[first] = operation.inputs[0];
  if (!is_numeric(graph_.tensors[first], kIndex | kBool)) return;
  const std::optional<ShortList> found = list_rule(*this, graph_, operation, is_exact);
  if (!found || std::ssize(found->items) > kLongestShortList) return;
  lists_[first] = *found;
  shapes_[first] = found->is_scalar ? Lengths{} : Lengths{{std::ssize(found->items)}};
} catch (const Error&) {
}

std::optional<TensorId> SymbolicShapes::measured_by(TensorId id) const {
  const auto found = measured_.find(id);
  return found != measured_.end() ? std::optional(found->second) : std::nullopt;
}

void SymbolicShapes::require_nonzero(const Length& length) const {
  for (const auto& [tensor, axis] : length.unknowns)
    graph_.tensors[tensor].nonzero_axes |= 1 << axis;
}

}  // namespace plait
