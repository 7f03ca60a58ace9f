// RNN, GRU and LSTM. The usual ones are the graph's own layers. With a clip, other activations,
// 8-bit weights or another type than float32, each is a loop.

#include "import/onnx/ops/activations.h"
#include "import/onnx/ops/loops.h"
#include "import/onnx/ops/products.h"
#include "import/onnx/quantization/encodings.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// Floats are [sums, inputs]. Weights with a scale are [inputs, sums], and x is rounded to meet
// them.
Value weighted_sums(Value x, Value weights, const Encoding& encoding, Value bias) {
  if (!encoding.scale) return matrix_product(x, weights, true, bias);
  const Value reals = dequantized(weights.within(x.builder()), encoding);
  return matrix_product(dynamically_rounded(x), reals, false, bias);
}

// One direction of a layer, with time as x's first axis.
struct Cell {
  Value x;
  Value weights;
  Value recurrent_weights;
  Value bias;
  Value recurrent_bias;
  Value peepholes;  // optional, as are the next two
  Value lengths;
  std::optional<float> clip;
  Values states;
  std::vector<NamedActivation> activations;
  bool is_reversed = false;
  Encoding encoding;  // these two have no scale if the weights are floats
  Encoding recurrent_encoding;

  Value activated(size_t i, Value sums) const {
    return activations[i](clip ? clamped(sums, {-*clip, *clip}) : sums);
  }
  Value recurrence(Value hidden) const {
    return weighted_sums(hidden, recurrent_weights, recurrent_encoding, recurrent_bias);
  }

  bool is_plain(std::initializer_list<std::string_view> names) const {
    return !clip && !encoding.scale && widened(x.dtype()) == DType::f32 &&
           std::ranges::equal(activations, names, {}, &NamedActivation::name);
  }
};

// From the sums of x's weights and the states, to the next states. The first is the output.
using CellStep = FunctionRef<Values(Value sums, const Values& states)>;

// Whether each item has each step, as [time, batch, 1]. Looking the lengths up among the possible
// ones refuses any that is out of range.
Value running_items(const Cell& cell) {
  const Value steps = length_of(cell.x, 0);
  const Value lengths = emit(Gather{}, {counting(steps + 1), cell.lengths});
  return less(unsqueezed(counting(steps), {1, 2}), unsqueezed(lengths, {1}));
}

// A loop would round 16-bit floats in every turn.
Values in_full_width(Values values) {
  for (Value& value : values) value = in_width(value, widened(value.dtype()));
  return values;
}

// Like the graph's layers, it gives the outputs and then the last states.
Values stepped_through(Context& op, const Cell& cell, CellStep step) {
  const auto directed = [&](Value x) { return cell.is_reversed ? reversed(x, 0) : x; };
  Values sequences =
      in_full_width({weighted_sums(directed(cell.x), cell.weights, cell.encoding, cell.bias)});
  if (cell.lengths) sequences.push_back(directed(running_items(cell)));
  const Values output_shape{shape_of(cell.states[0])};
  const auto body = [&](const Values& states, const Values& items) {
    Values next = in_full_width(step(items[0], states));
    if (!cell.lengths) return Turn{next, {next[0]}, {}, output_shape};
    const Value is_running = items[1];
    const Value output = where(is_running, next[0], next[0].like(0));
    for (size_t i = 0; i < next.size(); ++i) next[i] = where(is_running, next[i], states[i]);
    return Turn{next, {output}, {}, output_shape};
  };
  Values results = scanned(op, in_full_width(cell.states), sequences, body);
  std::rotate(results.begin(), results.end() - 1, results.end());
  results[0] = directed(results[0]);
  return results;
}

Values run_rnn(Context& op, const Cell& cell) {
  if (cell.is_plain({"Tanh"}) || cell.is_plain({"Relu"})) {
    const Rnn rnn{{true, cell.is_reversed},
                  cell.is_plain({"Tanh"}) ? Nonlinearity::tanh : Nonlinearity::relu};
    return emit_all(rnn,
                    {cell.x, cell.states[0], cell.weights, cell.recurrent_weights,
                     cell.bias + cell.recurrent_bias, cell.lengths},
                    {DType::f32, DType::f32});
  }
  return stepped_through(op, cell, [&](Value sums, const Values& states) {
    return Values{cell.activated(0, sums + cell.recurrence(states[0]))};
  });
}

// The file stacks a GRU's gates as the graph does.
Values run_plain_gru(const Cell& cell, bool resets_after) {
  const Values recurrent = equal_parts(cell.recurrent_weights, 0, Gru::kGates);
  return emit_all(Gru{{true, cell.is_reversed}, resets_after},
                  {cell.x, cell.states[0], cell.weights,
                   joined({recurrent[Gru::kUpdateGate], recurrent[Gru::kResetGate]}),
                   recurrent[Gru::kCandidate], cell.bias, cell.recurrent_bias, cell.lengths},
                  {DType::f32, DType::f32});
}

Values run_gru(Context& op, const Cell& cell) {
  enum Gate : uint8_t { kUpdate, kReset, kCandidate };
  const bool resets_after = op.flag("linear_before_reset");
  if (cell.is_plain({"Sigmoid", "Tanh"})) return run_plain_gru(cell, resets_after);
  return stepped_through(op, cell, [&](Value sums, const Values& states) {
    const Value hidden = states[0];
    const Values x = equal_parts(sums, -1, 3);
    const Values h = equal_parts(cell.recurrence(hidden), -1, 3);
    const Value update = cell.activated(0, x[kUpdate] + h[kUpdate]);
    const Value reset = cell.activated(0, x[kReset] + h[kReset]);
    const Value memory =
        resets_after
            ? reset * h[kCandidate]
            : matrix_product(reset * hidden, equal_parts(cell.recurrent_weights, 0, 3)[kCandidate],
                             true, equal_parts(cell.recurrent_bias, 0, 3)[kCandidate]);
    const Value candidate = cell.activated(1, x[kCandidate] + memory);
    return Values{candidate + update * (hidden - candidate)};
  });
}

// The order of an LSTM's gates in the file. The peepholes lack the last.
enum LstmGate : uint8_t { kInputGate, kOutputGate, kForgetGate, kCellGate };

Value restacked(Value gates, std::initializer_list<LstmGate> order) {
  if (!gates) return {};
  const Values parts = equal_parts(gates, 0, order.size());
  Values ordered;
  for (const LstmGate gate : order) ordered.push_back(parts[gate]);
  return joined(ordered);
}

Values run_plain_lstm(const Cell& cell) {
  const auto in_order = [](Value gates) {
    return restacked(gates, {kOutputGate, kForgetGate, kCellGate, kInputGate});
  };
  Values operands{cell.x,
                  cell.states[0],
                  cell.states[1],
                  in_order(cell.weights),
                  in_order(cell.recurrent_weights),
                  in_order(cell.bias + cell.recurrent_bias),
                  restacked(cell.peepholes, {kOutputGate, kForgetGate, kInputGate})};
  operands.resize(Lstm::kLengths);
  operands.push_back(cell.lengths);
  return emit_all(Lstm{{true, cell.is_reversed}}, operands, {DType::f32, DType::f32, DType::f32});
}

Values run_lstm(Context& op, const Cell& cell) {
  const bool is_coupled = op.flag("input_forget");
  if (!is_coupled && cell.is_plain({"Sigmoid", "Tanh", "Tanh"})) return run_plain_lstm(cell);
  const Values peepholes = cell.peepholes ? equal_parts(cell.peepholes, 0, 3) : Values();
  return stepped_through(op, cell, [&](Value x_sums, const Values& states) {
    const Values sums = equal_parts(x_sums + cell.recurrence(states[0]), -1, 4);
    const auto gate = [&](LstmGate which, Value memory) {
      return cell.activated(0,
                            cell.peepholes ? sums[which] + peepholes[which] * memory : sums[which]);
    };
    const Value input = gate(kInputGate, states[1]);
    const Value forget = is_coupled ? input.like(1) - input : gate(kForgetGate, states[1]);
    const Value memory = forget * states[1] + input * cell.activated(1, sums[kCellGate]);
    return Values{gate(kOutputGate, memory) * cell.activations[2](memory), memory};
  });
}

// One direction's part of an operand. A constant's is a constant at once, as a scale must be for
// the weights to carry it.
Value direction_of(Value all, size_t direction, size_t directions) {
  if (!all) return all;
  if (directions == 1) return squeezed(all, {0});
  Tensor part = all.tensor();
  if (!part.is_constant() || part.blocks || part.rank() == 0 || part.shape[0] != directions)
    return gathered(all, all.index(static_cast<int64_t>(direction)));
  part.shape = {all.tensor().shape.begin() + 1, all.tensor().shape.end()};
  part.constant = part.constant.slice(direction * part.bytes(), part.bytes());
  return {all.builder(), all.builder().graph().tensors.add(std::move(part))};
}

// What the operators have in common.
class RecurrentLayer {
 public:
  RecurrentLayer(Context& op, size_t states, const std::vector<std::string>& usual_activations,
                 bool is_quantized = false)
      : op_(op),
        states_(states),
        is_quantized_(is_quantized),
        direction_(op.choice<Direction>("direction", {"forward", "reverse", "bidirectional"})),
        batch_first_(op.flag("layout")),
        x_(swapped(op.input(kX))) {
    op.ignore({"hidden_size"});                          // the weights tell
    if (op.opset() < 7) op.ignore({"output_sequence"});  // the outputs tell
    read_activations(usual_activations);
  }

  void translate(Values (*run)(Context&, const Cell&)) {
    std::vector<Values> parts(1 + states_);
    for (size_t direction = 0; direction < directions(); ++direction) {
      const Values results = run(op_, cell(direction));
      for (size_t i = 0; i < parts.size(); ++i)
        parts[i].push_back(unsqueezed(results[i], {i == 0 ? 1 : 0}));
    }
    const Value y = joined(parts[0], 1);
    op_.give(batch_first_ ? transposed(y, {2, 0, 1, 3}) : y);
    for (size_t i = 1; i < parts.size(); ++i) op_.give(swapped(joined(parts[i])), i);
  }

 private:
  enum Input : uint8_t {
    kX,
    kWeights,
    kRecurrentWeights,
    kBiases,
    kLengths,
    kFirstState,
    kPeepholes = 7,
    kScale,  // each of these is followed by its zero point
    kRecurrentScale = 10,
  };
  enum class Direction : uint8_t { forward, reverse, both };

  size_t directions() const { return direction_ == Direction::both ? 2 : 1; }
  // To or from the layout in which the batch is axis 1.
  Value swapped(Value x) const { return x && batch_first_ ? transposed(x, {1, 0, 2}) : x; }

  // Each that has parameters takes the next of the listed ones.
  void read_activations(const std::vector<std::string>& usual) {
    const AttributeDef* named = op_.attribute("activations");
    const size_t count = directions() * usual.size();
    expect(named == nullptr || named->texts.size() >= count, "names too few activations");
    const std::vector<float> alphas = op_.reals("activation_alpha");
    const std::vector<float> betas = op_.reals("activation_beta");
    auto alpha = alphas.begin();
    auto beta = betas.begin();
    for (size_t i = 0; i < count; ++i) {
      NamedActivation activation =
          NamedActivation::find(named != nullptr ? named->texts[i] : usual[i % usual.size()]);
      if (activation.parameters > 0 && alpha != alphas.end()) activation.alpha = *alpha++;
      if (activation.parameters > 1 && beta != betas.end()) activation.beta = *beta++;
      activations_[i / usual.size()].push_back(activation);
    }
  }

  Cell cell(size_t direction) const {
    const auto own = [&](Value all) { return direction_of(all, direction, directions()); };
    Cell cell{.x = x_,
              .weights = own(op_.input(kWeights)),
              .recurrent_weights = own(op_.input(kRecurrentWeights)),
              .peepholes = states_ > 1 ? own(op_.optional_input(kPeepholes)) : Value(),
              .lengths = op_.optional_input(kLengths),
              .activations = activations_[direction],
              .is_reversed = direction_ == Direction::reverse || direction == 1};
    if (op_.attribute("clip") != nullptr) cell.clip = op_.real("clip", 0);
    const int64_t sums_axis = is_quantized_ ? 1 : 0;
    const auto encoding = [&](size_t scale) {
      return Encoding{own(op_.input(scale)), own(op_.input(scale + 1)), sums_axis};
    };
    if (is_quantized_) {
      cell.encoding = encoding(kScale);
      cell.recurrent_encoding = encoding(kRecurrentScale);
    }
    const Value biases = own(op_.optional_input(kBiases));
    const Values halves = biases
                              ? equal_parts(biases, 0, 2)
                              : Values(2, filled(length_of(cell.weights, sums_axis), x_.like(0)));
    cell.bias = halves[0];
    cell.recurrent_bias = halves[1];
    for (size_t i = 0; i < states_; ++i) {
      const Value given = own(swapped(op_.optional_input(kFirstState + i)));
      cell.states.push_back(
          given
              ? given
              : filled(joined({length_of(x_, 1), length_of(cell.recurrent_weights, 1 - sums_axis)}),
                       x_.like(0)));
    }
    return cell;
  }

  Context& op_;
  size_t states_;
  bool is_quantized_;
  Direction direction_;
  bool batch_first_;
  Value x_;
  std::array<std::vector<NamedActivation>, 2> activations_;
};

void rnn(Context& op) { RecurrentLayer(op, 1, {"Tanh"}).translate(run_rnn); }
void gru(Context& op) { RecurrentLayer(op, 1, {"Sigmoid", "Tanh"}).translate(run_gru); }

template <bool IsQuantized>
void lstm(Context& op) {
  RecurrentLayer(op, 2, {"Sigmoid", "Tanh", "Tanh"}, IsQuantized).translate(run_lstm);
}

constexpr Translator kRecurrent[] = {
    {"GRU", gru},
    {"LSTM", lstm<false>},
    {"RNN", rnn},
    {"DynamicQuantizeLSTM", lstm<true>, kMicrosoft},
};

}  // namespace

Translators recurrent_translators() { return kRecurrent; }

}  // namespace plait::onnx
