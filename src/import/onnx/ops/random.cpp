// Operators that draw random numbers. One with a seed keeps its state in a variable.

#include <bit>
#include <numbers>

#include "import/onnx/ops/loops.h"
#include "import/onnx/tensors.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

constexpr int kFractionBits = 24;  // as many as a float32 holds
constexpr double kLeastFraction = 1.0 / (1 << kFractionBits);

// The `count` bits from bit `first` up.
Value bits_of(Value words, int first, int count) {
  return binary(Binary::Kind::bitwise_and,
                binary(Binary::Kind::shift_right, words, words.index(first)),
                words.index((int64_t{1} << count) - 1));
}

// The state for this run, which moves on by `count` words. Left out if there is no seed.
Value seeded_state(Context& op, Value count) {
  if (op.attribute("seed") == nullptr) return {};
  Emitter& emitter = op.emitter();
  const Value seed = count.index(std::bit_cast<uint32_t>(op.real("seed", 0)));
  const Value handle(emitter, emitter.add_variable(seed.tensor()));
  const Value state = emit_as(DType::i64, ReadVariable{}, {handle});
  emitter.set_rank(state.id(), 0);
  const Value stride = count.index(std::bit_cast<int64_t>(RandomWords::kStride));
  emit_all(AssignVariable{}, {handle, state + count * stride}, {});
  return state;
}

Value drawn_words(Context& op, Value shape) {
  const Value count = reduced(Reduce::Kind::product, shape, {0}, false);
  return reshaped(emit(RandomWords{}, {count, seeded_state(op, count)}), shape);
}

// A number in [0, 1) from each word. `part` is 0 or 1, and the two are independent.
Value fractions_of(Value words, int part = 0) {
  const Value bits = bits_of(words, 64 - (part + 1) * kFractionBits, kFractionBits);
  return cast(bits, DType::f32) * kLeastFraction;
}

Value uniform_numbers(Context& op, Value words) {
  const double low = op.real("low", 0);
  return fractions_of(words) * (op.real("high", 1) - low) + low;
}

// By Box and Muller's method.
Value normal_numbers(Context& op, Value words) {
  const Value logarithms = unary(Unary::Kind::log, fractions_of(words) + kLeastFraction);
  const Value angles = fractions_of(words, 1) * (2 * std::numbers::pi);
  const Value standard =
      unary(Unary::Kind::sqrt, logarithms * -2) * unary(Unary::Kind::cos, angles);
  return standard * op.real("scale", 1) + op.real("mean", 0);
}

// In the type that the node names, if it names one.
void give_drawn(Context& op, Value numbers, DType otherwise) {
  const auto type = static_cast<ElementType>(op.integer("dtype", 0));
  op.give_stored(rounded_cast(numbers, type == ElementType::none ? otherwise : dtype_of(type)));
}

using Distribution = Value (*)(Context& op, Value words);

template <Distribution Numbers>
void draw(Context& op) {
  expect(op.attribute("shape") != nullptr, "the attribute 'shape' is missing");
  const Integers lengths = op.integers("shape");
  expect(std::ranges::all_of(lengths, [](int64_t length) { return length >= 0; }),
         "its shape has a negative length");
  const Value shape = constant(op.emitter(), DType::i64, {std::ssize(lengths)}, lengths.data());
  give_drawn(op, Numbers(op, drawn_words(op, shape)), DType::f32);
}

template <Distribution Numbers>
void draw_like(Context& op) {
  const Value x = op.stored_input(0);
  give_drawn(op, Numbers(op, drawn_words(op, shape_of(x))), x.dtype());
}

Value coin_tosses(Context& op, Value words) {
  return less(fractions_of(words), cast(op.stored_input(0), DType::f32));
}

// For each class, the chance of it or an earlier one. The last is exactly 1.
Value cumulative_chances(Value logits) {
  const Value weights = unary(Unary::Kind::exp, logits - reduced(Reduce::Kind::max, logits, {1}));
  const Value sums = emit(CumulativeSum{}, {cast(weights, DType::f64), logits.index(1)});
  return cast(sums / gathered(sums, logits.list({-1}), 1), DType::f32);
}

// Each sample is a binary search in its row's chances.
void multinomial(Context& op) {
  const Value logits = op.stored_input(0);
  const int64_t samples = op.integer("sample_size", 1);
  expect(samples > 0, "its sample_size is {}", samples);
  const Value shape = joined({length_of(logits, 0), logits.list({samples})});
  const Values row_shape{logits.list({samples})};
  const auto search = [&](const Values& /*carried*/, const Values& rows) {
    return Turn{{}, {emit_as(DType::i32, Bucketize{}, rows)}, {}, row_shape};
  };
  const Value classes = scanned(
      op, {}, {fractions_of(drawn_words(op, shape)), cumulative_chances(logits)}, search)[0];
  // A search among NaNs runs off the end.
  give_drawn(op, minimum(classes, cast(length_of(logits, 1) + -1, DType::i32)), DType::i32);
}

constexpr Translator kRandom[] = {
    {"Bernoulli", draw_like<coin_tosses>},    {"Multinomial", multinomial},
    {"RandomNormal", draw<normal_numbers>},   {"RandomNormalLike", draw_like<normal_numbers>},
    {"RandomUniform", draw<uniform_numbers>}, {"RandomUniformLike", draw_like<uniform_numbers>},
};

}  // namespace

Translators random_translators() { return kRandom; }

}  // namespace plait::onnx
