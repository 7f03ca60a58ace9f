// The option asymmetric_quantize_inputs is not read: a hybrid layer's inputs stay float32 here.

#include "graph/cell_builder.h"
#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

using flat::Scalar;

Nonlinearity nonlinearity_of(FusedActivation fused) {
  switch (fused) {
    case FusedActivation::none: return Nonlinearity::none;
    case FusedActivation::relu: return Nonlinearity::relu;
    case FusedActivation::relu_n1_to_1: return Nonlinearity::relu1;
    case FusedActivation::relu6: return Nonlinearity::relu6;
    case FusedActivation::tanh: return Nonlinearity::tanh;
    default:
      fail(ErrorCode::unsupported, "the activation {} is not supported", static_cast<int>(fused));
  }
}

// kAbsent if it is left out. Early converters stored a hybrid layer's int8 weights as uint8.
TensorId cell_operand(Context& op, size_t i) {
  if (!op.has_input(i)) return kAbsent;
  if (op.input(i).dtype != DType::u8 || op.input(0).dtype != DType::f32) return op.input_id(i);
  Tensor weights = op.input(i);
  expect_supported(weights.is_constant(), "uint8 weights must be constant");
  weights.dtype = DType::i8;
  std::ranges::fill(weights.quantization.zero_points, 0);
  return op.graph().tensors.add(std::move(weights));
}

TensorId sole_output(Context& op) {
  expect(op.outputs().size() == 1, "has {} outputs; expected 1", op.outputs().size());
  return op.outputs()[0];
}

auto cell_operands(Context& op) {
  return [&op](size_t i) { return cell_operand(op, i); };
}

// The three LSTM operators' options start alike.
Lstm lstm_of(const flat::Table& options, Traversal traversal) {
  return {.traversal = traversal,
          .nonlinearity = nonlinearity_of(options[Scalar<FusedActivation>{0}]),
          .cell_clip = options[Scalar<float>{1}],
          .projection_clip = options[Scalar<float>{2}]};
}

Lstm::Scales inner_scales(Context& op) {
  const std::vector<TensorId> inner = op.intermediates();
  expect_supported(inner.size() == 5,
                   "has {} intermediate tensors; only the integer cell with 5 is supported",
                   inner.size());
  const auto scale = [&](size_t i) {
    const Tensor& tensor = op.graph().tensors[inner[i]];
    return tensor.is_quantized() ? tensor.scale() : 0;
  };
  return {.gates = {{{.sum = scale(3)}, {.sum = scale(1)}, {.sum = scale(2)}, {.sum = scale(0)}}},
          .unprojected = scale(4),
          .unprojected_zero_point = op.graph().tensors[inner[4]].zero_point()};
}

void one_way_lstm(Context& op, Lstm lstm) {
  constexpr size_t kStates = 18;
  constexpr size_t kNorms = 20;
  LstmOperands operands = listed_lstm(cell_operands(op), 1, kStates);
  operands.norms = listed_gates(cell_operands(op), kNorms);
  if (op.input().is_quantized()) {
    lstm.scales = inner_scales(op);
    // Ahead of a projection the definition subtracts the zero point, which moves the saturation.
    if (operands.projection != kAbsent) {
      int32_t& zero_point = lstm.scales.unprojected_zero_point;
      zero_point = static_cast<int32_t>(-int64_t{zero_point});
    }
    lstm.nonlinearity = Nonlinearity::tanh;  // the integer cell is defined so, whatever the option
  }
  add_lstm(op.builder(), lstm, operands,
           {sole_output(op), op.next_state(kStates), op.next_state(kStates + 1)});
}

// Has one matrix for x and the hidden state together, and gives out its inner values too, so it is
// spelled out.
void basic_lstm(Context& op) {
  enum : uint8_t { kHidden = 1, kWeights, kBias, kCell };
  expect_numeric(op.input(), kFloat32);
  expect(op.outputs().size() == 4, "has {} outputs; expected 4", op.outputs().size());
  const TensorId hidden = op.outputs()[0];
  const TensorId cell = op.outputs()[1];
  const TensorId joined = op.outputs()[2];
  const TensorId sums = op.outputs()[3];
  GraphBuilder& builder = op.builder();
  builder.add(Concat{-1}, {op.input_id(0), op.input_id(kHidden)}, {joined});
  builder.add(FullyConnected{}, {joined, op.input_id(kWeights), op.input_id(kBias)}, {sums});
  add_lstm_gates({builder, sums}, op.value(kCell), {builder, hidden}, {builder, cell});
  builder.add(Reshape{Reshape::Kind::same}, {hidden}, {op.next_state(kHidden)});
  builder.add(Reshape{Reshape::Kind::same}, {cell}, {op.next_state(kCell)});
}

void lstm_step(Context& op) {
  constexpr Scalar<uint8_t> kKernelType{3};
  const flat::Table options = op.options(OptionsTag{14});
  const Lstm lstm = lstm_of(options, {.time_major = true});
  if (options[kKernelType] == 0) return one_way_lstm(op, lstm);
  expect_supported(options[kKernelType] == 1, "has the unknown kernel {}", options[kKernelType]);
  expect_supported(
      lstm.nonlinearity == Nonlinearity::tanh && lstm.cell_clip == 0 && lstm.projection_clip == 0,
      "the BASIC kernel supports only TANH, without clips");
  basic_lstm(op);
}

void sequence_lstm(Context& op) {
  constexpr Scalar<bool> kTimeMajor{3};
  constexpr Scalar<bool> kDiagonal{5};
  const flat::Table options = op.options(OptionsTag{71});
  expect_supported(!options[kDiagonal], "diagonal recurrent weights are not supported");
  one_way_lstm(op, lstm_of(options, {options[kTimeMajor]}));
}

void both_ways(Context& op, bool merged, FunctionRef<void(bool reversed, TensorId y)> add) {
  const size_t count = merged ? 1 : 2;
  expect(op.outputs().size() == count, "has {} outputs; expected {}", op.outputs().size(), count);
  add_both_ways(op.builder(), op.outputs(), add);
}

void bidirectional_lstm(Context& op) {
  constexpr Scalar<bool> kMerged{3};
  constexpr Scalar<bool> kTimeMajor{4, true};
  constexpr size_t kAuxiliary = 39;
  const flat::Table options = op.options(OptionsTag{69});
  expect_numeric(op.input(), kFloat32);
  both_ways(op, options[kMerged], [&](bool reversed, TensorId y) {
    const size_t states = reversed ? 37 : 35;
    LstmOperands operands = listed_lstm(cell_operands(op), reversed ? 18 : 1, states);
    operands.auxiliary_weights = listed_gates(cell_operands(op), reversed ? 44 : 40);
    route_auxiliary(cell_operand(op, kAuxiliary), reversed, operands);
    add_lstm(op.builder(), lstm_of(options, {options[kTimeMajor], reversed}), operands,
             {y, op.next_state(states), op.next_state(states + 1)});
  });
}

// The two sequence operators' options start alike.
Rnn rnn_of(const flat::Table& options, bool reversed = false) {
  return {{options[Scalar<bool>{0}], reversed},
          nonlinearity_of(options[Scalar<FusedActivation>{1}])};
}

void one_way_rnn(Context& op, const Rnn& rnn) {
  add_rnn(op.builder(), rnn, listed_rnn(cell_operands(op), 1), {sole_output(op), op.next_state(4)});
}

void rnn_step(Context& op) {
  constexpr Scalar<FusedActivation> kActivation{0};
  one_way_rnn(op, {.nonlinearity = nonlinearity_of(op.options(OptionsTag{7})[kActivation])});
}

void sequence_rnn(Context& op) { one_way_rnn(op, rnn_of(op.options(OptionsTag{31}))); }

void bidirectional_rnn(Context& op) {
  constexpr Scalar<bool> kMerged{2};
  constexpr size_t kAuxiliary = 9;
  const flat::Table options = op.options(OptionsTag{70});
  both_ways(op, options[kMerged], [&](bool reversed, TensorId y) {
    const size_t first = reversed ? 5 : 1;
    RnnOperands operands = listed_rnn(cell_operands(op), first);
    operands.auxiliary_weights = cell_operand(op, reversed ? 11 : 10);
    route_auxiliary(cell_operand(op, kAuxiliary), reversed, operands);
    add_rnn(op.builder(), rnn_of(options, reversed), operands, {y, op.next_state(first + 3)});
  });
}

// The integer filter is defined without its activation, which it leaves to the output's range.
void svdf_step(Context& op) {
  constexpr Scalar<int32_t> kRank{0};
  constexpr Scalar<FusedActivation> kActivation{1};
  constexpr size_t kMemory = 4;
  const flat::Table options = op.options(OptionsTag{6});
  Svdf svdf{options[kRank]};
  if (!op.input().is_quantized()) svdf.nonlinearity = nonlinearity_of(options[kActivation]);
  add_svdf(op.builder(), svdf,
           {op.input_id(0), op.input_id(kMemory), cell_operand(op, 1), cell_operand(op, 2),
            cell_operand(op, 3)},
           {sole_output(op), op.next_state(kMemory)});
}

constexpr Translator kRecurrentTranslators[] = {
    {"BIDIRECTIONAL_SEQUENCE_LSTM", bidirectional_lstm},
    {"BIDIRECTIONAL_SEQUENCE_RNN", bidirectional_rnn},
    {"LSTM", lstm_step},
    {"RNN", rnn_step},
    {"SVDF", svdf_step},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", sequence_lstm},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", sequence_rnn},
};

}  // namespace

Translators recurrent_translators() { return kRecurrentTranslators; }

}  // namespace plait::tflite
