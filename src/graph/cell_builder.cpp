#include "graph/cell_builder.h"

namespace plait {
namespace {

class CellWeights {
 public:
  CellWeights(GraphBuilder& builder, TensorId x)
      : builder_(builder), tensors_(builder.graph().tensors) {
    expect(x != kAbsent, "the input is missing");
    is_integer_ = tensors_[x].is_quantized();
  }

  bool is_integer() const { return is_integer_; }

  // As float32 for a float layer, and as plain integers otherwise.
  TensorId usable(TensorId id) const {
    if (id == kAbsent) return id;
    if (!is_integer_) return builder_.converted(id, {.dtype = DType::f32});
    const TensorId plain = builder_.reencoded(id, {.dtype = tensors_[id].dtype});
    builder_.add(Reshape{Reshape::Kind::same}, {id}, {plain});
    return plain;
  }

  float scale(TensorId id) const {
    if (id == kAbsent || !is_integer_) return 0;
    const Tensor& tensor = tensors_[id];
    expect_supported(tensor.quantization.scales.size() == 1 && tensor.zero_point() == 0,
                     "'{}' must have one scale and no zero point", tensor.name);
    return tensor.scale();
  }

  // Absent if every part is.
  TensorId stacked(std::vector<TensorId> parts, const char* what) const {
    const auto absent = std::ranges::count(parts, kAbsent);
    if (absent == std::ssize(parts)) return kAbsent;
    expect(absent == 0, "has {} for only some of its gates", what);
    const Tensor& first = tensors_[parts[0]];
    for (TensorId& part : parts) {
      const Tensor& each = tensors_[part];
      expect(!first.is_constant() || !each.is_constant() || each.shape == first.shape,
             "its gates have {} of both {} and {}", what, first.shape, each.shape);
      part = usable(part);
    }
    return joined(0, std::move(parts));
  }

  // Along the features. `a` itself if `b` is absent.
  TensorId beside(TensorId a, TensorId b) const { return b == kAbsent ? a : joined(-1, {a, b}); }

 private:
  TensorId joined(int32_t axis, std::vector<TensorId> parts) const {
    expect(parts[0] != kAbsent, "its weights are missing");
    const TensorId whole = builder_.reencoded(parts[0], tensors_[parts[0]]);
    builder_.add(Concat{axis}, std::move(parts), {whole});
    return whole;
  }

  GraphBuilder& builder_;
  const Tensors& tensors_;
  bool is_integer_;
};

void expect_auxiliary_pair(TensorId input, TensorId weights) {
  expect((input == kAbsent) == (weights == kAbsent),
         "has only one of an auxiliary input and its weights");
}

}  // namespace

GateTensors listed_gates(OperandAt operand, size_t first) {
  return {operand(first + 3), operand(first + 1), operand(first + 2), operand(first)};
}

LstmOperands listed_lstm(OperandAt operand, size_t first, size_t states) {
  return {.x = operand(0),
          .hidden = operand(states),
          .cell = operand(states + 1),
          .weights = listed_gates(operand, first),
          .recurrent_weights = listed_gates(operand, first + 4),
          .biases = listed_gates(operand, first + 11),
          .peepholes = {operand(first + 10), operand(first + 9), kAbsent, operand(first + 8)},
          .projection = operand(first + 15),
          .projection_bias = operand(first + 16)};
}

RnnOperands listed_rnn(OperandAt operand, size_t first) {
  return {operand(0), operand(first + 3), operand(first), operand(first + 1), operand(first + 2)};
}

void add_both_ways(GraphBuilder& builder, const std::vector<TensorId>& results,
                   FunctionRef<void(bool reversed, TensorId y)> add) {
  if (results.size() == 2) {
    add(false, results[0]);
    add(true, results[1]);
    return;
  }
  const Tensor& whole = builder.graph().tensors[results.at(0)];
  const std::vector halves = {builder.reencoded(results[0], whole),
                              builder.reencoded(results[0], whole)};
  add(false, halves[0]);
  add(true, halves[1]);
  builder.add(Concat{-1}, halves, results);
}

void add_lstm_gates(Value sums, Value cell, Value next_hidden, Value next_cell) {
  enum Gate : uint8_t { kInput, kCandidate, kForget, kOutput, kGates };
  const Values gates = equal_parts(sums, -1, kGates);
  const auto opened = [&](Gate gate) { return unary(Unary::Kind::logistic, gates[gate]); };
  const auto squashed = [](Value x) { return unary(Unary::Kind::tanh, x); };
  emit_into(next_cell, Binary{Binary::Kind::add},
            {opened(kInput) * squashed(gates[kCandidate]), opened(kForget) * cell});
  emit_into(next_hidden, Binary{Binary::Kind::multiply}, {opened(kOutput), squashed(next_cell)});
}

void add_lstm(GraphBuilder& builder, Lstm lstm, const LstmOperands& operands,
              std::vector<TensorId> outputs) {
  const CellWeights weights(builder, operands.x);
  lstm.coupled = operands.weights[Lstm::kInputGate] == kAbsent;
  expect(lstm.coupled == (operands.recurrent_weights[Lstm::kInputGate] == kAbsent),
         "its input gate has only one of its two matrices");
  for (int gate = 0; gate < lstm.gates(); ++gate) {
    Lstm::GateScales& scales = lstm.scales.gates[gate];
    scales.weights = weights.scale(operands.weights[gate]);
    scales.recurrent_weights = weights.scale(operands.recurrent_weights[gate]);
    scales.peephole = weights.scale(operands.peepholes[gate]);
    scales.norm = weights.scale(operands.norms[gate]);
  }
  lstm.scales.projection = weights.scale(operands.projection);

  const auto stacked = [&](const GateTensors& gates, const char* what) {
    return weights.stacked({gates.begin(), gates.begin() + lstm.gates()}, what);
  };
  std::vector peepholes(operands.peepholes.begin(), operands.peepholes.begin() + lstm.gates());
  peepholes.erase(peepholes.begin() + Lstm::kCandidate);
  const TensorId own = stacked(operands.weights, "weights");
  const TensorId auxiliary = stacked(operands.auxiliary_weights, "auxiliary weights");
  expect_auxiliary_pair(operands.auxiliary, auxiliary);
  expect_supported(auxiliary == kAbsent || !weights.is_integer(),
                   "an integer cell takes no auxiliary input");
  builder.add(
      lstm,
      {weights.beside(operands.x, operands.auxiliary), operands.hidden, operands.cell,
       weights.beside(own, auxiliary), stacked(operands.recurrent_weights, "recurrent weights"),
       stacked(operands.biases, "biases"), weights.stacked(std::move(peepholes), "peepholes"),
       stacked(operands.norms, "norms"), weights.usable(operands.projection),
       weights.usable(operands.projection_bias)},
      std::move(outputs));
}

void add_rnn(GraphBuilder& builder, const Rnn& rnn, const RnnOperands& operands,
             std::vector<TensorId> outputs) {
  const CellWeights weights(builder, operands.x);
  expect_auxiliary_pair(operands.auxiliary, operands.auxiliary_weights);
  const TensorId own = weights.usable(operands.weights);
  builder.add(rnn,
              {weights.beside(operands.x, operands.auxiliary), operands.hidden,
               weights.beside(own, weights.usable(operands.auxiliary_weights)),
               weights.usable(operands.recurrent_weights), operands.bias},
              std::move(outputs));
}

void add_svdf(GraphBuilder& builder, const Svdf& svdf, std::vector<TensorId> inputs,
              std::vector<TensorId> outputs) {
  const CellWeights weights(builder, inputs.at(Svdf::kX));
  for (size_t i = Svdf::kWeights; i < inputs.size() && !weights.is_integer(); ++i) {
    inputs[i] = weights.usable(inputs[i]);
  }
  builder.add(svdf, std::move(inputs), std::move(outputs));
}

}  // namespace plait
