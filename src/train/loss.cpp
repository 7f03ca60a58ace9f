#include "train/loss.h"

#include "graph/uses.h"
#include "train/exact.h"

namespace plait::train {
namespace {

Value as_float32(Value x) {
  return x.tensor().is_quantized() || is_float(x.dtype()) ? dequantized(x) : cast(x, DType::f32);
}

Value mean_of(Value terms, int64_t count) {
  return total_of(terms) * (1 / static_cast<double>(count));
}

// Where that axis of its input is after a transposition or a reshape.
size_t moved_axis(const Graph& graph, const Operation& move, size_t axis) {
  const Node node = graph.node(move);
  const Shape& from = node.input().shape;
  const Shape& to = node.output().shape;
  for (size_t i = to.size(); i-- > 0;) {
    if (move.is_one_of<Transpose>()
            ? resolve_axis(node.integer(1, static_cast<int64_t>(i)), to.size()) == axis
            : to[i] == from[axis] && product(to, i) == product(from, axis)) {
      return i;
    }
  }
  fail(ErrorCode::unsupported, "{} mixes the classes of a softmax with another axis", move);
}

// `moves` lead from the output back to the softmax.
LogProbabilities moved_logs(Graph& graph, const Operation& softmax,
                            std::span<const Operation> moves) {
  GraphBuilder builder(graph);
  const Value logits = dequantized({builder, softmax.inputs[0]}) * softmax.as<Softmax>()->beta;
  Value logs = emit(Normalize{Normalize::Kind::log_softmax}, {logits});
  size_t axis = graph.tensors[softmax.inputs[0]].rank() - 1;
  for (auto move = moves.rbegin(); move != moves.rend(); ++move) {
    Values inputs = values_of(builder, move->inputs);
    inputs[0] = logs;
    logs = emit(move->attributes, inputs);
    axis = moved_axis(graph, *move, axis);
  }
  return {logs.id(), axis};
}

}  // namespace

std::optional<LogProbabilities> log_probabilities(Graph& graph, TensorId output) {
  const Uses uses(graph);
  std::vector<Operation> moves;
  for (auto producer = uses.producer(output); producer; producer = uses.producer(output)) {
    const Operation operation = graph.operations[*producer];
    if (operation.is_one_of<Softmax>()) return moved_logs(graph, operation, moves);
    if (!operation.is_one_of<Reshape, Transpose, Convert, Cast>()) break;
    if (operation.is_one_of<Reshape, Transpose>()) moves.push_back(operation);
    output = operation.inputs[0];
  }
  return std::nullopt;
}

Value squared_error(Value output, Value target) {
  if (!is_alike(dims(target), dims(output))) {
    fail(ErrorCode::invalid_argument, "the target for the output '{}' is {}; expected the shape {}",
         output.tensor().name, target.tensor(), dims(output));
  }
  const Value errors = as_float32(output) - in_shape(as_float32(target), dims(output));
  return mean_of(unary(Unary::Kind::square, errors), output.tensor().elements());
}

// A class whose label is 0 counts for nothing, even if a mask has made it impossible.
Value cross_entropy(Value output, bool is_normalized, Value target, const Classes& classes) {
  const auto axis = static_cast<int32_t>(classes.axis);
  const auto normalized = [](Value rows) {
    return emit(Normalize{Normalize::Kind::log_softmax}, {rows});
  };
  const Value logs = is_normalized ? output : along_last_axis(as_float32(output), axis, normalized);
  Shape rows = dims(output);
  rows[axis] = 1;
  if (classes.are_indexed) {
    const Value labels = in_shape(cast(target, DType::i64), rows);
    return -mean_of(emit(GatherElements{axis}, {logs, labels}), product(rows));
  }
  const Value labels = in_shape(as_float32(target), dims(output));
  const Value zero = labels.like(0);
  return -mean_of(labels * where(equal(labels, zero), zero, logs), product(rows));
}

}  // namespace plait::train
