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

// A GRU's inputs. Each matrix has its bias after it.
enum GruInput : uint8_t { kX, kFirstMatrix, kSecondMatrix = 3, kState = 5, kGruInputs };

void check_gru_shapes(Context& op) {
  const Tensor& x = op.input(kX);
  const Tensor& state = op.input(kState);
  expect(x.rank() == 3 && state.rank() > 0 && state.elements() == x.shape[1] * state.shape.back(),
         "the input is {} and the state {}; expected [time, batch, features] and [batch, units]", x,
         state);
  for (const size_t i : {kFirstMatrix, kSecondMatrix}) {
    const Tensor& matrix = op.input(i);
    expect(matrix.rank() == 2 && matrix.shape[0] == 3 * state.shape.back(),
           "input {} is {}; expected a matrix with 3 rows for each unit of {}", i, matrix, state);
  }
}

// Keras's cell, which resets after the product. The option time_major is not read: circle's tools
// put time first, and leave it false.
void gru(Context& op) {
  constexpr Scalar<FusedActivation> kActivation{0};
  constexpr Scalar<bool> kReturnSequences{1};
  const flat::Table options = op.options(OptionsTag{251});
  expect_supported(options[kActivation] == FusedActivation::none,
                   "a fused activation is not supported");
  FloatMath math(op, kGruInputs);
  check_gru_shapes(op);
  // circle's converter and kernels give x the first matrix, and its test models the second.
  const bool is_first_for_x = op.input(kFirstMatrix).shape[1] == op.input(kX).shape[2];
  const size_t for_x = is_first_for_x ? kFirstMatrix : kSecondMatrix;
  const size_t for_state = is_first_for_x ? kSecondMatrix : kFirstMatrix;
  const auto units = static_cast<int32_t>(op.input(kState).shape.back());
  const auto bias_of = [&](size_t matrix) {
    if (op.has_input(matrix + 1)) return math.input(matrix + 1);
    return math.apply(BroadcastTo{}, {op.builder().real(0), math.integers({3 * units})});
  };
  const TensorId state = math.reshaped(math.input(kState), math.integers({1, -1, units}));
  const std::vector<TensorId> recurrent = math.cut(
      {}, {math.input(for_state), math.integers({0}), math.integers({2 * units, units})}, 2);
  const std::vector results{op.builder().reencoded(state, {}), op.builder().reencoded(state, {})};
  op.builder().add(Gru{{.time_major = true}, /*resets_after=*/true},
                   {math.input(kX), state, math.input(for_x), recurrent[0], recurrent[1],
                    bias_of(for_x), bias_of(for_state)},
                   results);
  math.finish(Reshape{Reshape::Kind::same}, {results[options[kReturnSequences] ? 0 : 1]},
              op.only_output());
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
