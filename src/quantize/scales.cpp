#include "quantize/scales.h"

#include "quantize/encoding.h"
#include "quantize/float_model.h"
#include "quantize/roles.h"

namespace plait::quantize {
namespace {

// Disjoint sets of tensors, each with the range of all its members.
class ScaleGroups {
 public:
  explicit ScaleGroups(const IdVector<TensorId, Range>& ranges) : ranges_(ranges) {
    for (const TensorId id : ranges.ids()) parents_.add(id);
  }

  void unite(TensorId a, TensorId b) {
    ranges_[root(a)] = range(a).joined(range(b));
    parents_[root(b)] = root(a);
  }
  Range range(TensorId id) { return ranges_[root(id)]; }

 private:
  TensorId root(TensorId id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }

  IdVector<TensorId, Range> ranges_;
  IdVector<TensorId, TensorId> parents_;
};

std::vector<TensorId> real_operands(const Graph& graph, const Operation& operation) {
  std::vector<TensorId> ids;
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    if (is_real_operand(graph, operation, i)) ids.push_back(operation.inputs[i]);
  }
  return ids;
}

bool lies_between(double value, double least, double most) {
  return least <= value && value < most;
}

// `ratios` are the operands' own scales over the result's.
bool suits_ratios(const Graph& graph, const Operation& operation, std::span<const double> ratios,
                  double output_scale) {
  if (operation.has_weights()) {
    // An upper bound on the multiplier, since symmetric weights have 127 steps to each side.
    const float weight = range_of_values(decoded(graph.node(operation).input(1))).magnitude();
    return ratios[0] * weight / 127 < 128;
  }
  const auto* binary = operation.as<Binary>();
  if (binary != nullptr && binary->kind == Binary::Kind::multiply) {
    return lies_between(ratios[0] * ratios[1] * output_scale, 0x1p-15, 0x1p7);
  }
  if (binary != nullptr && binary->kind == Binary::Kind::prelu) ratios = ratios.first(1);
  return std::ranges::all_of(ratios,
                             [](double ratio) { return lies_between(ratio, 0x1p-7, 0x1p7); });
}

}  // namespace

Scales choose_scales(const Graph& graph, const IdVector<TensorId, Range>& ranges,
                     const OperationSet& integers, DType dtype) {
  Scales scales(graph.tensors.size());
  const auto is_prescribed = [&](TensorId id) { return !scales[id].scales.empty(); };
  ScaleGroups groups(ranges);
  for (const OperationId id : graph.operations.ids()) {
    if (!integers[id]) continue;
    const Operation& operation = graph.operations[id];
    if (const std::optional<Range> range = prescribed_range(operation)) {
      scales[operation.outputs[0]] = prescribed_encoding(*range, dtype);
    }
    if (role_of(graph, operation, dtype) != Role::move) continue;
    const std::vector<TensorId> operands = real_operands(graph, operation);
    for (const TensorId output : operation.outputs) {
      if (operands.size() == 1) scales[output] = scales[operands[0]];
      for (const TensorId operand : operands) {
        if (!is_prescribed(operand)) groups.unite(operand, output);
      }
    }
  }
  for (const TensorId id : activations_of(graph)) {
    const Range range = groups.range(id);
    if (!is_prescribed(id) && range.is_finite()) scales[id] = encoding_for(range, dtype);
  }
  return scales;
}

bool suits_scales(const Graph& graph, const Operation& operation,
                  const IdVector<TensorId, Range>& ranges, const Scales& scales, DType dtype) {
  const Quantization& output = scales[operation.outputs[0]];
  if (output.scales.empty()) return false;
  const bool is_move = role_of(graph, operation, dtype) == Role::move;
  std::vector<double> ratios;
  for (const TensorId id : real_operands(graph, operation)) {
    const Tensor& operand = graph.tensors[id];
    const Range range = operand.is_constant() ? range_of_values(decoded(operand)) : ranges[id];
    if (!range.is_finite() || (!operand.is_constant() && scales[id].scales.empty())) return false;
    if (is_move && (operand.is_constant() || is_dead(range))) continue;
    const Quantization own =
        is_move || operand.is_constant() ? encoding_for(range, dtype) : scales[id];
    ratios.push_back(double{own.scale()} / output.scale());
  }
  if (prescribed_range(operation)) return true;
  const double output_scale = dtype == DType::i16 ? output.scale() * 256.0 : output.scale();
  return suits_ratios(graph, operation, ratios, output_scale);
}

}  // namespace plait::quantize
