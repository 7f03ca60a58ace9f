// The operators that circle adds to TFLite's, and TensorFlow's that its tools leave as custom ones.
//
// All is computed in float32. Operands of another real encoding are converted at the edges.

#include "graph/composites.h"
#include "import/flexbuffer.h"
#include "import/tflite/subgraphs.h"
#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

using flat::Scalar;

void expect_operands(Context& op, size_t most_inputs) {
  expect(op.inputs().size() <= most_inputs, "has {} inputs; expected at most {}",
         op.inputs().size(), most_inputs);
  expect(op.outputs().size() == 1, "has {} outputs; expected 1", op.outputs().size());
}

Value real_input(Context& op, size_t i) { return dequantized(op.value(i)); }

// A formula's last operation, whose value goes to `result` in that tensor's encoding.
void finish_formula(Value result, const Attributes& attributes, const Values& inputs) {
  if (result.dtype() == DType::f32) return emit_into(result, attributes, inputs);
  emit_into(result, Convert{}, {emit(attributes, inputs)});
}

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
  expect_operands(op, 3);
  const Integers axes = rank == 4 ? Integers{1, 2} : Integers{2};
  const Integers by_channel = rank == 4 ? Integers{-1} : Integers{-1, 1};
  const Value x = real_input(op, 0);
  const Value gamma = reshaped(real_input(op, 1), by_channel);
  const Value beta = reshaped(real_input(op, 2), by_channel);

  const Value scaled = standardized(x, axes, gamma, epsilon_of(options, 1e-5F));
  op.activate(options[kActivation], [&](TensorId result, Activation clamp) {
    finish_formula({op.builder(), result}, Binary{Binary::Kind::add, clamp}, {scaled, beta});
  });
}

// Along the last axis. Inputs: x; gamma; in early files, beta.
void rms_norm(Context& op) {
  const float epsilon = epsilon_of(op.options(OptionsTag{250}), 1e-6F);
  expect_operands(op, 3);
  const Value x = real_input(op, 0);
  const Value y = rms_normalized(x, {-1}, real_input(op, 1), epsilon);
  if (op.has_input(2)) {
    finish_formula(op.result(), Binary{}, {y, real_input(op, 2)});
  } else {
    finish_formula(op.result(), Reshape{Reshape::Kind::same}, {y});
  }
}

// The halves (a, b) of the last axis become (-b, a).
Value turn_halves(Value x) {
  const Values halves = equal_parts(x, -1, 2);
  return joined({-halves[1], halves[0]}, -1);
}

// The same for each two neighbours.
Value turn_neighbours(Value x) {
  const Value turned = turn_halves(reshaped(x, {-1, 2}));
  return reshaped(turned, shape_of(x));
}

// Inputs: x, then the sines and the cosines of its angles, which broadcast.
void rope(Context& op) {
  constexpr int32_t kGptNeox = 0;
  constexpr int32_t kGptJ = 1;
  const int32_t mode = op.options(OptionsTag{249})[Scalar<int32_t>{0}];
  expect_supported(mode == kGptNeox || mode == kGptJ, "has the unknown mode {}", mode);
  expect_operands(op, 3);
  const Shape& shape = op.input().shape;
  expect(shape.empty() || shape.back() % 2 == 0, "the last axis of {} is odd", shape);
  const Value x = real_input(op, 0);
  const Value turned = mode == kGptNeox ? turn_halves(x) : turn_neighbours(x);
  finish_formula(op.result(), Binary{}, {turned * real_input(op, 1), x * real_input(op, 2)});
}

// A variable of zeros like the tensor: its handle, and its value.
std::pair<TensorId, Value> new_state(Context& op, const Tensor& model) {
  const Tensor state{.name = model.name, .shape = model.shape, .starts_as_zeros = true};
  op.model().count_state(state);
  const TensorId handle = op.builder().integers({op.model().add_variable(state)});
  const TensorId value = op.graph().tensors.add({.name = model.name, .shape = model.shape});
  op.builder().add(ReadVariable{}, {handle}, {value});
  return {handle, {op.builder(), value}};
}

// The cache in input i, [batch, capacity, heads, size], with the rows of new tokens. The result has
// the heads first.
//
// onert writes those rows into the input itself, where the next run finds them. No input is written
// here. So a variable keeps them, and stands for each element that the caller has not changed
// since.
Value cache_with(Context& op, size_t i, Value rows, Value position) {
  const Value given = real_input(op, i);
  const auto [before_handle, before] = new_state(op, op.input(i));
  const auto [kept_handle, kept] = new_state(op, op.input(i));
  const Value heads =
      emit(Append{},
           {transposed(where(equal(given, before), kept, given), {0, 2, 1, 3}), rows, position});
  op.builder().add(AssignVariable{}, {kept_handle, transposed(heads, {0, 2, 1, 3}).id()}, {});
  op.builder().add(AssignVariable{}, {before_handle, given.id()}, {});
  return heads;
}

// A Llama layer's, from its input to its output projection. A token sees the keys up to its own.
void attention(Context& op) {
  enum Input : uint8_t {
    kTokens,
    kQuery,
    kKey,
    kValue,
    kOutput,
    kCosines,
    kSines,
    kMask,
    kKeys,
    kValues,
    kPosition
  };
  expect_operands(op, kPosition + 1);
  const Shape cache = op.input(kKeys).shape;
  expect(op.input(kTokens).rank() == 3 && cache.size() == 4 && cache[3] > 0,
         "the input is {} and the cache {}; expected 3 and 4 axes", op.input(kTokens),
         op.input(kKeys));
  const Value x = real_input(op, kTokens);
  const FullyConnected layer{.keep_dims = true};
  const auto heads = [&](Input weights) {
    return reshaped(emit(layer, {x, op.value(weights)}), {0, 0, -1, cache[3]});
  };
  const auto table = [&](Input angles) { return unsqueezed(real_input(op, angles), {-2}); };
  const auto rotated = [&](Value rows) {
    return turn_halves(rows) * table(kSines) + rows * table(kCosines);
  };
  const Value position = op.value(kPosition);
  const Value queries = transposed(rotated(heads(kQuery)), {0, 2, 1, 3});
  const Value keys = cache_with(op, kKeys, rotated(heads(kKey)), position);
  const Value values = cache_with(op, kValues, heads(kValue), position);
  const Attention attend{.ahead = 0, .masks = {{.is_cut = true}}, .groups_heads = true};
  const Value y = emit(attend, {queries, keys, values, Value(), position, real_input(op, kMask)});
  finish_formula(op.result(), layer,
                 {reshaped(transposed(y, {0, 2, 1, 3}), {0, 0, -1}), op.value(kOutput)});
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
  expect_operands(op, kGruInputs);
  check_gru_shapes(op);
  // circle's converter and kernels give x the first matrix, and its test models the second.
  const bool is_first_for_x = op.input(kFirstMatrix).shape[1] == op.input(kX).shape[2];
  const size_t for_x = is_first_for_x ? kFirstMatrix : kSecondMatrix;
  const size_t for_state = is_first_for_x ? kSecondMatrix : kFirstMatrix;
  const int64_t units = op.input(kState).shape.back();
  const Value x = real_input(op, kX);
  const auto bias_of = [&](size_t matrix) {
    return op.has_input(matrix + 1) ? real_input(op, matrix + 1)
                                    : filled(x.list({Gru::kGates * units}), x.like(0));
  };
  const Value recurrent = real_input(op, for_state);
  const Values results =
      emit_all(Gru{{.time_major = true}, /*resets_after=*/true},
               {x, reshaped(real_input(op, kState), {1, -1, units}), real_input(op, for_x),
                sliced(recurrent, 0, 0, 2 * units), sliced(recurrent, 0, 2 * units), bias_of(for_x),
                bias_of(for_state)},
               {DType::f32, DType::f32});
  finish_formula(op.result(), Reshape{Reshape::Kind::same},
                 {results[options[kReturnSequences] ? 0 : 1]});
}

void tensorflow_batch_matmul(Context& op) {
  const SharedBytes options = op.custom_options();
  const auto is_set = [&](std::string_view key) {
    return options.size() > 0 && flat::FlexMap(options).number(key).value_or(0) != 0;
  };
  op.emit(BatchMatMul{is_set("adj_x"), is_set("adj_y")});
}

constexpr Translator kCircleTranslators[] = {
    {"ATTENTION", attention},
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
