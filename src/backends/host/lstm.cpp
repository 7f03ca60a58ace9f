// The LSTM: one walk through time, over two kinds of arithmetic.

#include <cmath>

#include "backends/host/fixed_point.h"
#include "backends/host/sequence_walk.h"

namespace plait {
namespace {

// What both kinds of arithmetic work with. A `gate` array holds one gate of one item of the batch.
struct LstmContext {
  const Lstm& lstm;
  const CellGeometry& cell;
  const HostCall& call;
  const CellMath& math;

  // The part of a stacked operand at `index`. Null if it is absent.
  template <class T>
  const T* part(Lstm::Input input, int index) const {
    return call.has_input(input) ? call.in<T>(input) + index * cell.units : nullptr;
  }
  template <class T>
  const T* peephole(int gate) const {
    return gate == Lstm::kCandidate ? nullptr : part<T>(Lstm::kPeepholes, Lstm::peephole_of(gate));
  }
};

class FloatLstm : LstmContext {
 public:
  using Value = float;
  using State = float;
  using Sum = float;

  explicit FloatLstm(const LstmContext& context) : LstmContext(context) {}

  void multiply(Lstm::Input matrix, const float* rows, int64_t count, float* sums) const {
    math.multiply(matrix, rows, count, sums);
  }

  void open(int index, const float* from_x, const float* from_hidden, const float* state,
            float* gate) const {
    const int64_t units = cell.units;
    for (int64_t i = 0; i < units; ++i) gate[i] = from_x[i] + from_hidden[i];
    if (const auto* weights = peephole<float>(index)) {
      for (int64_t i = 0; i < units; ++i) gate[i] += weights[i] * state[i];
    }
    if (const auto* norm = part<float>(Lstm::kNorms, index)) normalize(norm, gate);
    const auto* bias = part<float>(Lstm::kBias, index);
    for (int64_t i = 0; i < units; ++i) gate[i] += bias[i];
    math.apply(index == Lstm::kCandidate ? lstm.nonlinearity : Nonlinearity::logistic, gate, units);
  }

  // `admit` is null if the gates are coupled.
  void update(const float* forget, const float* admit, const float* candidate, float* state) const {
    for (int64_t i = 0; i < cell.units; ++i) {
      const float share = admit != nullptr ? admit[i] : 1 - forget[i];
      state[i] = forget[i] * state[i] + share * candidate[i];
    }
    clip(lstm.cell_clip, state, cell.units);
  }

  // `squashed` arrives as a copy of the cell state.
  void emit(const float* gate, float* squashed, float* result) const {
    math.apply(lstm.nonlinearity, squashed, cell.units);
    for (int64_t i = 0; i < cell.units; ++i) result[i] = gate[i] * squashed[i];
  }

  void project(const float* sums, float* hidden) const {
    const auto* bias = call.in<float>(Lstm::kProjectionBias);
    for (int64_t i = 0; i < cell.outputs; ++i) hidden[i] = sums[i] + (bias ? bias[i] : 0);
    clip(lstm.projection_clip, hidden, cell.outputs);
  }

 private:
  static void clip(float limit, float* values, int64_t count) {
    if (!(limit > 0)) return;
    for (int64_t i = 0; i < count; ++i) values[i] = std::clamp(values[i], -limit, limit);
  }

  void normalize(const float* norm, float* gate) const {
    constexpr double kEpsilon = 1e-8;
    const auto count = static_cast<double>(cell.units);
    double sum = 0;
    for (int64_t i = 0; i < cell.units; ++i) sum += gate[i];
    const double mean = sum / count;
    double squares = 0;
    for (int64_t i = 0; i < cell.units; ++i) squares += (gate[i] - mean) * (gate[i] - mean);
    const double factor = 1 / std::sqrt(squares / count + kEpsilon);
    for (int64_t i = 0; i < cell.units; ++i) {
      gate[i] = static_cast<float>((gate[i] - mean) * factor * norm[i]);
    }
  }
};

// Scales are combined in float32, as the definition has it.
class IntegerLstm : LstmContext {
 public:
  using Value = int8_t;
  using State = int16_t;
  using Sum = int32_t;

  explicit IntegerLstm(const LstmContext& context)
      : LstmContext(context),
        cell_bits_(Lstm::cell_integer_bits(call)),
        cell_clip_(clip_steps<int16_t>(lstm.cell_clip, call.input(Lstm::kCell))),
        projection_clip_(clip_steps<int8_t>(lstm.projection_clip, call.output())),
        emitted_(0x1p-30F / lstm.scales.unprojected),
        projected_(lstm.scales.projection * lstm.scales.unprojected /
                   call.input(Lstm::kHidden).scale()) {
    for (int index = 0; index < lstm.gates(); ++index) {
      const Lstm::GateScales& scales = lstm.scales.gates[index];
      const float unit = call.has_input(Lstm::kNorms) ? scales.sum : kGateUnit;
      factors_[index] = {
          fixed::Factor(scales.weights * call.input().scale() / unit),
          fixed::Factor(scales.recurrent_weights * call.input(Lstm::kHidden).scale() / unit),
          fixed::Factor(std::ldexp(scales.peephole, cell_bits_ - 15) / unit),
          fixed::Factor(scales.norm / kGateUnit)};
    }
  }

  void multiply(Lstm::Input matrix, const int8_t* rows, int64_t count, int32_t* sums) const {
    const int32_t zero_point =
        matrix == Lstm::kProjection
            ? lstm.scales.unprojected_zero_point
            : call.input(matrix == Lstm::kWeights ? Lstm::kX : Lstm::kHidden).zero_point();
    math.multiply(matrix, rows, zero_point, count, sums);
  }

  void open(int index, const int32_t* from_x, const int32_t* from_hidden, const int16_t* state,
            int16_t* gate) const {
    const GateFactors factors = factors_[index];
    const bool has_norms = call.has_input(Lstm::kNorms);
    const auto* bias = has_norms ? nullptr : part<int32_t>(Lstm::kBias, index);
    for (int64_t i = 0; i < cell.units; ++i) {
      const auto first = fixed::saturate<int16_t>(factors.x(biased(from_x, bias, i)));
      gate[i] = fixed::saturate<int16_t>(first + factors.hidden(from_hidden[i]));
    }
    if (const auto* weights = peephole<int16_t>(index)) {
      for (int64_t i = 0; i < cell.units; ++i) {
        gate[i] = fixed::saturate<int16_t>(gate[i] + factors.peephole(weights[i] * state[i]));
      }
    }
    if (has_norms) normalize(index, gate);
    index == Lstm::kCandidate ? math.tanh(gate, cell.units, fixed::kGateIntegerBits)
                              : math.logistic(gate, cell.units);
  }

  void update(const int16_t* forget, const int16_t* admit, const int16_t* candidate,
              int16_t* state) const {
    for (int64_t i = 0; i < cell.units; ++i) {
      const int64_t share = admit != nullptr ? admit[i] : fixed::kOne - forget[i];
      const int64_t kept = fixed::shift_down(int64_t{forget[i]} * state[i], 15);
      const int64_t added = fixed::shift_down(share * candidate[i], 15 + cell_bits_);
      state[i] = fixed::saturate<int16_t>(clipped(kept + added, cell_clip_));
    }
  }

  void emit(const int16_t* gate, int16_t* squashed, int8_t* result) const {
    math.tanh(squashed, cell.units, cell_bits_);
    const fixed::Factor factor = emitted_;
    const int32_t zero_point = lstm.scales.unprojected_zero_point;
    for (int64_t i = 0, units = cell.units; i < units; ++i) {
      result[i] = fixed::saturate<int8_t>(factor(gate[i] * squashed[i]) + zero_point);
    }
  }

  // The clip is on the stored value, zero point and all.
  void project(const int32_t* sums, int8_t* hidden) const {
    const auto* bias = call.in<int32_t>(Lstm::kProjectionBias);
    const int32_t zero_point = call.input(Lstm::kHidden).zero_point();
    for (int64_t i = 0; i < cell.outputs; ++i) {
      const int64_t value = projected_(biased(sums, bias, i)) + zero_point;
      hidden[i] = fixed::saturate<int8_t>(clipped(value, projection_clip_));
    }
  }

 private:
  static constexpr float kGateUnit = 0x1p-15F * (1 << fixed::kGateIntegerBits);

  struct GateFactors {
    fixed::Factor x;
    fixed::Factor hidden;
    fixed::Factor peephole;
    fixed::Factor norm;
  };

  // Zero stands for no clip.
  template <class T>
  static int64_t clip_steps(float clip, const Tensor& tensor) {
    constexpr float kMost = std::numeric_limits<T>::max();
    return clip > 0 ? static_cast<int64_t>(std::min(kMost, clip / tensor.scale())) : 0;
  }
  static int64_t clipped(int64_t value, int64_t steps) {
    return steps > 0 ? std::clamp(value, -steps, steps) : value;
  }
  static int32_t biased(const int32_t* sums, const int32_t* bias, int64_t i) {
    return bias != nullptr ? static_cast<int32_t>(int64_t{sums[i]} + bias[i]) : sums[i];
  }

  // The mean and the normalized values carry ten more bits than the gate.
  void normalize(int index, int16_t* gate) const {
    constexpr int64_t kFine = 1 << 10;
    int64_t sum = 0;
    int64_t squares = 0;
    for (int64_t i = 0; i < cell.units; ++i) {
      sum += gate[i];
      squares += int64_t{gate[i]} * gate[i];
    }
    const int64_t mean = sum * kFine / cell.units;
    int64_t variance = (squares * (kFine * kFine / cell.units) - mean * mean) / (kFine * kFine);
    if (variance < 1) {
      variance = static_cast<int64_t>(std::clamp(1e4F * lstm.scales.gates[index].norm, 1.F, 1e9F));
    }
    const auto by_deviation = fixed::Factor::inverse_root(static_cast<int32_t>(variance));
    const auto* norm = part<int16_t>(Lstm::kNorms, index);
    const auto* bias = part<int32_t>(Lstm::kBias, index);
    for (int64_t i = 0; i < cell.units; ++i) {
      const int64_t normal = by_deviation(static_cast<int32_t>(gate[i] * kFine - mean));
      const auto weighted =
          fixed::saturate<int32_t>(fixed::shift_down(normal * norm[i] + bias[i], 10));
      gate[i] = fixed::saturate<int16_t>(factors_[index].norm(weighted));
    }
  }

  int cell_bits_;
  int64_t cell_clip_;
  int64_t projection_clip_;
  fixed::Factor emitted_;
  fixed::Factor projected_;
  std::array<GateFactors, 4> factors_;
};

template <class Arithmetic>
class LstmWalk {
 public:
  LstmWalk(const Lstm& lstm, HostCall& call, const CellMath& math)
      : lstm_(lstm),
        cell_(lstm.geometry(call)),
        call_(call),
        math_(math),
        is_usual_(!lstm.coupled && lstm.nonlinearity == Nonlinearity::tanh &&
                  !(lstm.cell_clip > 0) && !call.has_input(Lstm::kPeepholes) &&
                  !call.has_input(Lstm::kNorms)),
        arithmetic_(LstmContext{lstm, cell_, call, math}),
        walk_(cell_, lstm.traversal, call, Lstm::kLengths),
        hidden_(call.out<Value>(Lstm::kHidden)),
        from_hidden_(call.take<Sum>(cell_.batch * cell_.sums)),
        gates_(call.take<State>(cell_.sums)),
        squashed_(call.take<State>(cell_.units)),
        emitted_(is_projected() ? call.take<Value>(cell_.batch * cell_.units) : hidden_),
        projected_(call.take<Sum>(cell_.batch * cell_.outputs)) {}

  void run() {
    for (const Lstm::Input state : {Lstm::kHidden, Lstm::kCell}) {
      copy_bytes(call_.out(state), call_.in(state), call_.input(state).bytes());
    }
    // The projection reads the rows of items that have no step too.
    if (is_projected()) std::fill_n(emitted_, cell_.batch * cell_.units, Value{});
    walk_.run([&](const Value* rows, int64_t count,
                  Sum* sums) { arithmetic_.multiply(Lstm::kWeights, rows, count, sums); },
              [&] { take_step(); });
  }

 private:
  using Value = typename Arithmetic::Value;
  using State = typename Arithmetic::State;
  using Sum = typename Arithmetic::Sum;

  bool is_projected() const { return call_.has_input(Lstm::kProjection); }

  void take_step() const {
    arithmetic_.multiply(Lstm::kRecurrentWeights, hidden_, cell_.batch, from_hidden_);
    walk_.for_each_item(
        [&](int64_t item, const Sum* from_x, Value* /*y*/) { advance_item(item, from_x); });
    if (is_projected()) arithmetic_.multiply(Lstm::kProjection, emitted_, cell_.batch, projected_);
    walk_.for_each_item([&](int64_t item, const Sum* /*from_x*/, Value* y) {
      Value* hidden = hidden_ + item * cell_.outputs;
      if (is_projected()) arithmetic_.project(projected_ + item * cell_.outputs, hidden);
      std::copy_n(hidden, cell_.outputs, y);
    });
  }

  // The output gate comes last, since its peephole sees the new state.
  void advance_item(int64_t item, const Sum* from_x) const {
    State* state = call_.out<State>(Lstm::kCell) + item * cell_.units;
    if constexpr (std::is_same_v<Value, float>) {
      if (is_usual_) {
        return math_.advance(LstmItem{cell_.units, call_.in<float>(Lstm::kBias), from_x,
                                      from_hidden_ + item * cell_.sums, state,
                                      emitted_ + item * cell_.units});
      }
    }
    const auto open = [&](Lstm::Gate gate) -> const State* {
      const int64_t first = gate * cell_.units;
      arithmetic_.open(gate, from_x + first, from_hidden_ + item * cell_.sums + first, state,
                       gates_ + first);
      return gates_ + first;
    };
    arithmetic_.update(open(Lstm::kForgetGate), lstm_.coupled ? nullptr : open(Lstm::kInputGate),
                       open(Lstm::kCandidate), state);
    std::copy_n(state, cell_.units, squashed_);
    arithmetic_.emit(open(Lstm::kOutputGate), squashed_, emitted_ + item * cell_.units);
  }

  const Lstm& lstm_;
  CellGeometry cell_;
  const HostCall& call_;
  const CellMath& math_;
  bool is_usual_;  // as an LstmItem describes it
  Arithmetic arithmetic_;
  SequenceWalk<Value, Sum> walk_;
  Value* hidden_;
  Sum* from_hidden_;
  State* gates_;
  State* squashed_;
  Value* emitted_;
  Sum* projected_;
};

}  // namespace

void run_cell(const Lstm& lstm, HostCall& call, const CellMath& math) {
  call.input().is_quantized() ? LstmWalk<IntegerLstm>(lstm, call, math).run()
                              : LstmWalk<FloatLstm>(lstm, call, math).run();
}

}  // namespace plait
