#include "train/loss.h"

#include "graph/uses.h"
#include "train/exact.h"

namespace plait::train {
namespace {

Shape without_unit_axes(const Shape& shape) {
  Shape kept;
  std::ranges::copy_if(shape, std::back_inserter(kept), [](int64_t length) { return length != 1; });
  return kept;
}

bool is_alike(const Shape& a, const Shape& b) {
  return without_unit_axes(a) == without_unit_axes(b);
}

Value as_output(Value target, Value output, const char* alternative) {
  if (!is_alike(dims(target), dims(output))) {
    fail(ErrorCode::invalid_argument,
         "the target for the output '{}' is {}; expected the shape {}{}", output.tensor().name,
         target.tensor(), dims(output), alternative);
  }
  return in_shape(cast(target, DType::f32), dims(output));
}

Value mean_of(Value terms, int64_t count) {
  return total_of(terms) * (1 / static_cast<double>(count));
}

Value squared_error(Value output, Value target) {
  const Value errors = output - as_output(target, output, "");
  return mean_of(unary(Unary::Kind::square, errors), output.tensor().elements());
}

// A class whose label is 0 counts for nothing, even if a mask has made it impossible.
Value cross_entropy(Value output, bool is_normalized, Value target) {
  const std::optional<size_t> indexed = class_axis(output.tensor(), target.tensor());
  const auto axis = static_cast<int64_t>(indexed.value_or(dims(output).size() - 1));
  if (dims(output).empty() || dims(output)[axis] < 2) {
    fail(ErrorCode::invalid_argument, "cross_entropy needs two classes or more, but '{}' is {}",
         output.tensor().name, output.tensor());
  }
  const Value logs = is_normalized ? output : along_last_axis(output, axis, [](Value rows) {
    return emit(Normalize{Normalize::Kind::log_softmax}, {rows});
  });
  Shape rows = dims(output);
  rows[axis] = 1;
  if (indexed) {
    const Value classes = in_shape(cast(target, DType::i64), rows);
    return -mean_of(emit(GatherElements{narrow(axis)}, {logs, classes}), product(rows));
  }
  const Value labels = as_output(target, output, ", or one integer for each row of classes");
  const Value zero = labels.like(0);
  return -mean_of(labels * where(equal(labels, zero), zero, logs), product(rows));
}

}  // namespace

std::optional<TensorId> log_probabilities(Graph& graph, TensorId output) {
  const Uses uses(graph);
  std::vector<Operation> moves;  // from the output back to the softmax
  for (auto producer = uses.producer(output); producer; producer = uses.producer(output)) {
    const Operation operation = graph.operations[*producer];
    output = operation.inputs.empty() ? kAbsent : operation.inputs[0];
    if (const auto* softmax = operation.as<Softmax>()) {
      GraphBuilder builder(graph);
      const Value logits = dequantized({builder, output}) * softmax->beta;
      Value logs = emit(Normalize{Normalize::Kind::log_softmax}, {logits});
      for (auto move = moves.rbegin(); move != moves.rend(); ++move) {
        Values inputs = values_of(builder, move->inputs);
        inputs[0] = logs;
        logs = emit(move->attributes, inputs);
      }
      return logs.id();
    }
    if (!operation.is_one_of<Reshape, Transpose, Convert, Cast>()) break;
    if (operation.is_one_of<Reshape, Transpose>()) moves.push_back(operation);
  }
  return std::nullopt;
}

std::optional<size_t> class_axis(const Tensor& output, const Tensor& target) {
  if (!is_numeric(target, kInteger) || output.rank() == 0) return std::nullopt;
  for (const size_t axis : {output.rank() - 1, std::min<size_t>(output.rank() - 1, 1)}) {
    Shape rows = output.shape;
    const bool has_classes = std::exchange(rows[axis], 1) > 1;
    if (has_classes && is_alike(rows, target.shape)) return axis;
  }
  return std::nullopt;
}

Value loss_of(Value output, bool is_normalized, Value target, const Recipe& recipe) {
  const Value reals = output.tensor().is_quantized() || is_float(output.dtype())
                          ? dequantized(output)
                          : cast(output, DType::f32);
  if (reals.tensor().elements() == 0) {
    fail(ErrorCode::invalid_argument, "the batch is empty: '{}' is {}", output.tensor().name,
         output.tensor());
  }
  const Value mean = recipe.loss == Loss::cross_entropy
                         ? cross_entropy(reals, is_normalized, target)
                         : squared_error(reals, target);
  const int64_t samples = recipe.sums_samples && !dims(reals).empty() ? dims(reals)[0] : 1;
  return mean * static_cast<double>(samples);
}

}  // namespace plait::train
