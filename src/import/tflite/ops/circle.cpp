// The operators that circle adds to TFLite's, and TensorFlow's that its tools leave as custom ones.

#include "graph/composites.h"
#include "import/flexbuffer.h"
#include "import/tflite/float_math.h"
#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

using flat::Scalar;

// Both norms have it as their first option, where zero stands for the default.
float epsilon_of(const flat::Table& options, float fallback) {
  const float epsilon = options[Scalar<float>{0}];
  expect(epsilon >= 0, "epsilon is {}; expected 0 or more", epsilon);
  return epsilon == 0 ? fallback : epsilon;
}

// Inputs: x, as [batch, height, width, channels] or [batch, channels, length]; gamma; beta.
void instance_norm(Context& op) {
  constexpr Scalar<FusedActivation> kActivation{1};
  const flat::Table options = op.options(OptionsTag{254});
  const size_t rank = op.input().rank();
  expect_supported(rank == 3 || rank == 4, "the input is {}; expected 3 or 4 axes", op.input());
  FloatMath math(op, 3);
  const TensorId axes = rank == 4 ? math.integers({1, 2}) : math.integers({2});
  const TensorId by_channel = rank == 4 ? math.integers({-1}) : math.integers({-1, 1});
  const TensorId x = math.input(0);
  const TensorId gamma = math.reshaped(math.input(1), by_channel);
  const TensorId beta = math.reshaped(math.input(2), by_channel);

  const TensorId scaled =
      composite::standardized(op.builder(), x, axes, gamma, epsilon_of(options, 1e-5F));
  op.activate(options[kActivation], [&](TensorId result, Activation clamp) {
    math.finish(Binary{Binary::Kind::add, clamp}, {scaled, beta}, result);
  });
}

// Along the last axis. Inputs: x; gamma; in early files, beta.
void rms_norm(Context& op) {
  const float epsilon = epsilon_of(op.options(OptionsTag{250}), 1e-6F);
  FloatMath math(op, 3);
  const TensorId x = math.input(0);
  const TensorId gamma = math.input(1);
  const TensorId y =
      composite::rms_normalized(op.builder(), x, math.integers({-1}), gamma, epsilon);
  if (op.has_input(2)) {
    math.finish(Binary{}, {y, math.input(2)}, op.only_output());
  } else {
    math.finish(Reshape{Reshape::Kind::same}, {y}, op.only_output());
  }
}

// The halves (a, b) of the last axis become (-b, a).
TensorId turn_halves(FloatMath& math, TensorId x) {
  const std::vector<TensorId> halves = math.cut({}, {x, math.integers({-1})}, 2);
  return math.apply(Concat{-1}, {math.unary(Unary::Kind::negate, halves[1]), halves[0]});
}

// The same for each two neighbours.
TensorId turn_neighbours(FloatMath& math, TensorId x) {
  const TensorId pairs = math.reshaped(x, math.integers({-1, 2}));
  return math.reshaped(turn_halves(math, pairs), composite::shape_of(math.builder(), x));
}

// Inputs: x, then the sines and the cosines of its angles, which broadcast.
void rope(Context& op) {
  constexpr int32_t kGptNeox = 0;
  constexpr int32_t kGptJ = 1;
  const int32_t mode = op.options(OptionsTag{249})[Scalar<int32_t>{0}];
  expect_supported(mode == kGptNeox || mode == kGptJ, "has the unknown mode {}", mode);
  FloatMath math(op, 3);
  const Shape& shape = op.input().shape;
  expect(shape.empty() || shape.back() % 2 == 0, "the last axis of {} is odd", shape);
  const TensorId x = math.input(0);
  const TensorId turned = mode == kGptNeox ? turn_halves(math, x) : turn_neighbours(math, x);
  math.finish(Binary{}, {math.multiply(turned, math.input(1)), math.multiply(x, math.input(2))},
              op.outputs()[0]);
}

// Keras's cell, which resets after the product. Its rows are the update gate's, the reset gate's
// and the candidate's. The steps are unrolled, so that they make one stretch of tuned kernels.
class UnrolledGru {
 public:
  enum Input : uint8_t {
    kX,
    kFirstMatrix,
    kFirstBias,
    kSecondMatrix,
    kSecondBias,
    kState,
    kInputs
  };

  UnrolledGru(Context& op, FloatMath& math) : op_(op), math_(math) {
    check_shapes();
    const auto units = static_cast<int32_t>(op.input(kState).shape.back());
    gates_and_candidate_ = math.integers({2 * units, units});
    initial_ = math.reshaped(math.input(kState), math.integers({-1, units}));
  }

  // The state after each step, as [batch, units].
  std::vector<TensorId> run() {
    const auto steps = static_cast<int32_t>(op_.input(kX).shape[0]);
    // Cutting one part of this length fails if x is resized to another.
    const TensorId x =
        math_.cut({}, {math_.input(kX), math_.integers({0}), math_.integers({steps})}, 1)[0];
    const size_t for_x = matrix_for_x();
    const Sums all = sums(x, layer_at(for_x));
    const Layer recurrent = layer_at(for_x == kFirstMatrix ? kSecondMatrix : kFirstMatrix);

    TensorId state = initial_;
    std::vector<TensorId> states(steps);
    for (int32_t i = 0; i < steps; ++i) {
      const Sums now{row(all.gates, i), row(all.candidate, i)};
      states[i] = state = step(now, sums(state, recurrent), state);
    }
    return states;
  }

 private:
  static constexpr int64_t kMaxSteps = 2048;

  struct Layer {
    TensorId matrix;
    TensorId bias;
  };

  struct Sums {
    TensorId gates;
    TensorId candidate;
  };

  void check_shapes() const {
    const Tensor& x = op_.input(kX);
    const Tensor& state = op_.input(kState);
    expect(x.rank() == 3 && state.rank() > 0 && state.elements() == x.shape[1] * state.shape.back(),
           "the input is {} and the state {}; expected [time, batch, features] and [batch, units]",
           x, state);
    expect_supported(x.shape[0] > 0 && x.shape[0] <= kMaxSteps, "has {} steps; expected 1 to {}",
                     x.shape[0], kMaxSteps);
    for (const size_t i : {kFirstMatrix, kSecondMatrix}) {
      const Tensor& matrix = op_.input(i);
      expect(matrix.rank() == 2 && matrix.shape[0] == 3 * state.shape.back(),
             "input {} is {}; expected a matrix with 3 rows for each unit of {}", i, matrix, state);
    }
  }

  // circle's converter and kernels give x the first matrix, and its test models the second.
  size_t matrix_for_x() const {
    return op_.input(kFirstMatrix).shape[1] == op_.input(kX).shape[2] ? kFirstMatrix
                                                                      : kSecondMatrix;
  }

  Layer layer_at(size_t matrix) { return {math_.input(matrix), math_.input_or_absent(matrix + 1)}; }

  Sums sums(TensorId x, const Layer& layer) {
    const TensorId all =
        math_.apply(FullyConnected{.keep_dims = true}, {x, layer.matrix, layer.bias});
    const std::vector<TensorId> parts = math_.cut({}, {all, last_axis_, gates_and_candidate_}, 2);
    return {parts[0], parts[1]};
  }

  // Taken when it is needed: planning memory is quadratic in the tensors that are alive together.
  TensorId row(TensorId x, int32_t i) {
    return math_.apply(StridedSlice{.single = 1},
                       {x, math_.integers({i}), math_.integers({i + 1}), math_.integers({1})});
  }

  TensorId step(const Sums& of_x, const Sums& of_state, TensorId state) {
    const TensorId opened =
        math_.unary(Unary::Kind::logistic, math_.add(of_x.gates, of_state.gates));
    const std::vector<TensorId> gates = math_.cut({}, {opened, last_axis_}, 2);
    const TensorId update = gates[0];
    const TensorId reset = gates[1];
    const TensorId candidate = math_.unary(
        Unary::Kind::tanh, math_.add(of_x.candidate, math_.multiply(reset, of_state.candidate)));
    return math_.add(candidate, math_.multiply(update, math_.subtract(state, candidate)));
  }

  Context& op_;
  FloatMath& math_;
  TensorId last_axis_ = math_.integers({-1});
  TensorId gates_and_candidate_ = kAbsent;  // their sizes
  TensorId initial_ = kAbsent;
};

// The option time_major is not read: circle's tools put time first, and leave it false.
void gru(Context& op) {
  constexpr Scalar<FusedActivation> kActivation{0};
  constexpr Scalar<bool> kReturnSequences{1};
  const flat::Table options = op.options(OptionsTag{251});
  expect_supported(options[kActivation] == FusedActivation::none,
                   "a fused activation is not supported");
  FloatMath math(op, UnrolledGru::kInputs);
  std::vector<TensorId> states = UnrolledGru(op, math).run();
  if (!options[kReturnSequences]) states = {states.back()};
  const TensorId first_axis = math.integers({0});
  for (TensorId& state : states)
    state = math.apply(Reshape{Reshape::Kind::expand}, {state, first_axis});
  math.finish(Concat{0}, std::move(states), op.outputs()[0]);
}

void tensorflow_batch_matmul(Context& op) {
  const SharedBytes options = op.custom_options();
  const auto is_set = [&](std::string_view key) {
    return options.size() > 0 && flat::FlexMap(options).number(key).value_or(0) != 0;
  };
  op.emit(BatchMatMul{is_set("adj_x"), is_set("adj_y")});
}

constexpr Translator kCircleTranslators[] = {
    {"GRU", gru},
    {"INSTANCE_NORM", instance_norm},
    {"RMS_NORM", rms_norm},
    {"ROPE", rope},
    {"AddV2", [](Context& op) { op.emit(Binary{Binary::Kind::add}); }},
    {"BatchMatMulV2", tensorflow_batch_matmul},
    {"BroadcastTo", [](Context& op) { op.emit(BroadcastTo{}); }},
};

}  // namespace

Translators circle_translators() { return kCircleTranslators; }

}  // namespace plait::tflite
