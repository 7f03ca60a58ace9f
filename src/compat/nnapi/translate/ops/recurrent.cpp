// Recurrent layers. As in the graph, their state comes in and goes out as operands.
#include <algorithm>

#include "compat/nnapi/translate/translators.h"
#include "graph/cell_builder.h"

namespace plait::nnapi {
namespace {

// The fused activations' codes, and two more.
Nonlinearity nonlinearity_at(const Context& op, size_t i) {
  switch (op.integer(i)) {
    case 0: return Nonlinearity::none;
    case 1: return Nonlinearity::relu;
    case 2: return Nonlinearity::relu1;
    case 3: return Nonlinearity::relu6;
    case 4: return Nonlinearity::tanh;
    case 6: return Nonlinearity::logistic;
    default: fail(ErrorCode::invalid_model, "has the unknown activation {}", op.integer(i));
  }
}

float clip_at(const Context& op, size_t i) {
  expect(op.real(i) >= 0, "input {} is the clip {}; expected 0 or more", i, op.real(i));
  return op.real(i);
}

auto inputs_of(Context& op) {
  return [&op](size_t i) { return op.input(i); };
}

// Output i if the call lists it, and otherwise a tensor like `state` that goes unused.
TensorId next_state(Context& op, size_t i, TensorId state) {
  return i < op.output_count() ? op.output(i) : op.builder().reencoded(state, op.tensor(state));
}

// Once the gates are stacked, one that is too long could make up for one that is too short.
void expect_equal_gates(const Context& op, size_t first, size_t count = 4) {
  uint32_t units = 0;
  for (size_t i = first; i < first + count; ++i) {
    if (!op.has_input(i) || op.operand(i).dimensions.empty()) continue;
    const uint32_t own = op.operand(i).dimensions[0];
    expect(own == 0 || units == 0 || own == units, "input {} is for {} units, and another for {}",
           i, own, units);
    units = std::max(units, own);
  }
}

GateTensors gates_at(Context& op, size_t first) {
  expect_equal_gates(op, first);
  return listed_gates(inputs_of(op), first);
}

LstmOperands lstm_operands_at(Context& op, size_t first, size_t states, size_t norms) {
  expect_equal_gates(op, first, 15);  // all but the projection
  LstmOperands operands = listed_lstm(inputs_of(op), first, states);
  operands.norms = gates_at(op, norms);
  return operands;
}

// From the activation and the two clips, which start at `first`.
Lstm lstm_at(const Context& op, size_t first, Traversal traversal = {}) {
  return {.traversal = traversal,
          .nonlinearity = nonlinearity_at(op, first),
          .cell_clip = clip_at(op, first + 1),
          .projection_clip = clip_at(op, first + 2)};
}

void lstm_step(Context& op) {
  op.expect_rank(0, 2);
  const LstmOperands operands = lstm_operands_at(op, 1, 18, 23);
  const TensorId cell = op.output(2);
  add_lstm(op.builder(), lstm_at(op, 20), operands, {op.output(3), op.output(1), cell});
  // Of the scratch output only the shape is defined: that of a cell state for each gate.
  const size_t gates = operands.weights[Lstm::kInputGate] == kAbsent ? 3 : 4;
  op.builder().add(Concat{-1}, std::vector(gates, cell), {op.output(0)});
}

void sequence_lstm(Context& op) {
  op.expect_rank(0, 3);
  const LstmOperands operands = lstm_operands_at(op, 1, 18, 24);
  add_lstm(op.builder(), lstm_at(op, 20, {op.flag(23)}), operands,
           {op.output(), next_state(op, 1, operands.hidden), next_state(op, 2, operands.cell)});
}

// The outputs are a y for each direction, or one for both, and then maybe `states` for each.
// Calls `add` with the position of the direction's first state.
void both_ways(Context& op, bool merged, size_t states,
               FunctionRef<void(bool reversed, TensorId y, size_t first_state)> add) {
  op.expect_rank(0, 3);
  const size_t count = merged ? 1 : 2;
  expect(op.output_count() == count || op.output_count() == count + 2 * states,
         "has {} outputs; expected {} or {}", op.output_count(), count, count + 2 * states);
  std::vector<TensorId> results = op.outputs();
  results.resize(count);
  add_both_ways(op.builder(), results, [&](bool reversed, TensorId y) {
    add(reversed, y, reversed ? count + states : count);
  });
}

void bidirectional_lstm(Context& op) {
  enum : uint8_t { kAuxiliary = 39, kActivation = 48, kMerged = 51, kTimeMajor };
  both_ways(op, op.flag(kMerged), 2, [&](bool reversed, TensorId y, size_t state) {
    LstmOperands operands =
        reversed ? lstm_operands_at(op, 18, 37, 57) : lstm_operands_at(op, 1, 35, 53);
    operands.auxiliary_weights = gates_at(op, reversed ? 44 : 40);
    route_auxiliary(op.input(kAuxiliary), reversed, operands);
    add_lstm(op.builder(), lstm_at(op, kActivation, {op.flag(kTimeMajor), reversed}), operands,
             {y, next_state(op, state, operands.hidden), next_state(op, state + 1, operands.cell)});
  });
}

void quantized_lstm(Context& op) {
  enum : uint8_t { kClips = 24, kGateScales = 26, kZeroPoint = 30, kScale };
  op.expect_rank(0, 2);
  expect_same_encoding(op.tensor(op.output(0)), op.tensor(op.output(2)));
  const LstmOperands operands = lstm_operands_at(op, 1, 18, 20);
  const auto gate = [&](size_t i) { return Lstm::GateScales{.sum = op.real(kGateScales + i)}; };
  // As in TFLite, whose cell this is, the zero point is subtracted ahead of a projection.
  const int64_t sign = operands.projection == kAbsent ? 1 : -1;
  const Lstm lstm{
      .cell_clip = clip_at(op, kClips),
      .projection_clip = clip_at(op, kClips + 1),
      .scales = {.gates = {gate(3), gate(1), gate(2), gate(0)},
                 .unprojected = op.real(kScale),
                 .unprojected_zero_point = static_cast<int32_t>(sign * op.integer(kZeroPoint))}};
  add_lstm(op.builder(), lstm, operands, {op.output(2), op.output(0), op.output(1)});
}

// One step in float32, between conversions.
void quantized_16_bit_lstm(Context& op) {
  enum : uint8_t { kWeights = 1, kRecurrentWeights = 5, kBiases = 9, kCell = 13, kHidden };
  op.expect_rank(0, 2);
  expect_equal_gates(op, kWeights, kCell - kWeights);
  const auto stacked = [&](size_t first) {
    return joined({op.value(first), op.value(first + 2), op.value(first + 1), op.value(first + 3)});
  };
  const float unit = op.operand(0).scale * op.operand(kWeights).scale;
  const Value bias = cast(stacked(kBiases), DType::f32) * unit;
  // The two lists are in opposite orders. So they are in Android, and models rely on it.
  const Value x = joined({dequantized(op.value(0)), dequantized(op.value(kHidden))}, -1);
  const Value weights =
      joined({dequantized(stacked(kRecurrentWeights)), dequantized(stacked(kWeights))}, -1);

  GraphBuilder& builder = op.builder();
  const Value cell(builder, builder.reencoded(op.output(0), {}));
  const Value hidden(builder, builder.reencoded(op.output(1), {}));
  // The gates would broadcast a cell state that is too small.
  const Value state = reshaped(dequantized(op.value(kCell)), shape_of(op.value(kHidden)));
  add_lstm_gates(emit(FullyConnected{}, {x, weights, bias}), state, hidden, cell);
  emit_into(op.output_value(0), Convert{}, {cell});
  emit_into(op.output_value(1), Convert{}, {hidden});
}

void rnn_step(Context& op) {
  op.expect_rank(0, 2);
  add_rnn(op.builder(), {.nonlinearity = nonlinearity_at(op, 5)}, listed_rnn(inputs_of(op), 1),
          {op.output(1), op.output(0)});
}

void sequence_rnn(Context& op) {
  op.expect_rank(0, 3);
  const int32_t time_major = op.integer(6);
  expect(time_major == 0 || time_major == 1, "timeMajor is {}; expected 0 or 1", time_major);
  const RnnOperands operands = listed_rnn(inputs_of(op), 1);
  add_rnn(op.builder(), {{time_major == 1}, nonlinearity_at(op, 5)}, operands,
          {op.output(), next_state(op, 1, operands.hidden)});
}

void bidirectional_rnn(Context& op) {
  enum : uint8_t { kAuxiliary = 9, kActivation = 12, kTimeMajor, kMerged };
  both_ways(op, op.flag(kMerged), 1, [&](bool reversed, TensorId y, size_t state) {
    RnnOperands operands = listed_rnn(inputs_of(op), reversed ? 5 : 1);
    operands.auxiliary_weights = op.input(reversed ? 11 : 10);
    route_auxiliary(op.input(kAuxiliary), reversed, operands);
    add_rnn(op.builder(), {{op.flag(kTimeMajor), reversed}, nonlinearity_at(op, kActivation)},
            operands, {y, next_state(op, state, operands.hidden)});
  });
}

// Moves the columns of [batch, filters, length] by one, to the right or the left, and adds zeros.
Value shifted_memory(Value memory, bool to_right) {
  const int32_t before = to_right ? 1 : 0;
  const std::array paddings{0, 0, 0, 0, before, 1 - before};
  const Value padded =
      emit(Pad{}, {memory, constant(memory.builder(), DType::i32, {3, 2}, paddings.data())});
  return to_right ? sliced(padded, 2, 0, -1) : sliced(padded, 2, 1);
}

// NNAPI's filters forget their oldest feature after a step, and the graph's before it.
void svdf_step(Context& op) {
  enum : uint8_t { kWeights = 1, kTimeWeights, kBias, kState, kRank, kActivation };
  GraphBuilder& builder = op.builder();
  const Value state = op.value(kState);
  const Value by_filter = joined({state.list({-1}), shape_of(op.value(kTimeWeights))});
  const Value memory = shifted_memory(reshaped(state, by_filter), true);
  const Value next(builder, builder.reencoded(memory.id(), {}));
  add_svdf(builder, {op.integer(kRank), nonlinearity_at(op, kActivation)},
           {op.input(), memory.id(), op.input(kWeights), op.input(kTimeWeights), op.input(kBias)},
           {op.output(1), next.id()});
  emit_into(op.output_value(0), Reshape{}, {shifted_memory(next, false), shape_of(state)});
}

// Weights, recurrent weights, peepholes, biases, and the projection with its bias.
#define PLAIT_CELL " T?TTT T?TTT T?T?T? T?TTT T?T? "
#define PLAIT_GATES " T?T?T?T? "

constexpr Translator kRecurrentTranslators[] = {
    {"BIDIRECTIONAL_SEQUENCE_LSTM",
     {"T" PLAIT_CELL PLAIT_CELL "TTTT T?" PLAIT_GATES PLAIT_GATES "i ff bb" PLAIT_GATES PLAIT_GATES
      "> T [T [TTT [T",
      kFloats},
     bidirectional_lstm},
    {"BIDIRECTIONAL_SEQUENCE_RNN",
     {"T TTTT TTTT T?T?T? i bb > T [T [T [T", kFloats},
     bidirectional_rnn},
    {"LSTM", {"T" PLAIT_CELL "TT i ff [" PLAIT_GATES "> TTTT", kFloats}, lstm_step},
    {"QUANTIZED_16BIT_LSTM",
     {"T TTTT TTTT IIII S T > S T", 1 << ANEURALNETWORKS_TENSOR_QUANT8_ASYMM},
     quantized_16_bit_lstm},
    {"QUANTIZED_LSTM",
     {"T C?CCC C?CCC S?S?S? I?III C?I? T S S?S?S?S? ff ffff i f > T S T",
      1 << ANEURALNETWORKS_TENSOR_QUANT8_ASYMM_SIGNED},
     quantized_lstm},
    {"RNN", {"T TTTT i > TT", kFloats}, rnn_step},
    {"SVDF", {"T TT T? T ii > TT", kFloats}, svdf_step},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM",
     {"T" PLAIT_CELL "TT i ff b" PLAIT_GATES "> T [TT", kFloats},
     sequence_lstm},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", {"T TTTT ii > T [T", kFloats}, sequence_rnn},
};

#undef PLAIT_CELL
#undef PLAIT_GATES

}  // namespace

Translators recurrent_translators() { return kRecurrentTranslators; }

}  // namespace plait::nnapi
