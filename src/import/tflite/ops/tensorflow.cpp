// TensorFlow's operators that onert builds in, and that a file holds as custom ones.

#include "graph/composites.h"
#include "import/flexbuffer.h"
#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

// Inputs: x, scale, offset, mean and variance. Of TensorFlow's six outputs, only the first is
// given.
void fused_batch_norm(Context& op) {
  constexpr double kDefaultEpsilon = 1e-4;
  op.expect_float_inputs(5);
  expect(op.input().rank() == 4, "the input is {}; expected 4 axes", op.input());
  expect_numeric(op.output(), kFloat32);
  const flat::FlexMap options(op.custom_options());
  const std::string layout = options.text("data_format").value_or("NHWC");
  expect_supported(layout == "NHWC" || layout == "NCHW",
                   "has the data format '{}'; expected NHWC or NCHW", layout);
  const auto epsilon = static_cast<float>(options.number("epsilon").value_or(kDefaultEpsilon));
  expect(epsilon >= 0, "epsilon is {}; expected 0 or more", epsilon);

  const bool is_last = layout == "NHWC";
  const auto by_channel = [&](size_t i) {
    return is_last ? flattened(op.value(i)) : reshaped(op.value(i), Integers{-1, 1, 1});
  };
  // In training, the batch's own statistics serve.
  const Value scaled =
      options.number("is_training").value_or(1) != 0
          ? standardized(op.value(), is_last ? Integers{0, 1, 2} : Integers{0, 2, 3}, by_channel(1),
                         epsilon)
          : (op.value() - by_channel(3)) *
                (by_channel(1) * unary(Unary::Kind::rsqrt, by_channel(4) + epsilon));
  emit_into({op.builder(), op.outputs()[0]}, Binary{Binary::Kind::add}, {scaled, by_channel(2)});
}

// Philox's words have 32 bits. They are held in int64, where their products wrap without loss.
Value low_word(Value x) { return binary(Binary::Kind::bitwise_and, x, x.index(UINT32_MAX)); }
Value high_word(Value x) { return low_word(binary(Binary::Kind::shift_right, x, x.index(32))); }

// Philox 4x32-10, from "Parallel random numbers: as easy as 1, 2, 3" by Salmon and others.
std::array<Value, 4> philox(std::array<Value, 4> words, std::array<Value, 2> key) {
  constexpr int kRounds = 10;
  constexpr int64_t kFactors[] = {0xd2511f53, 0xcd9e8d57};
  constexpr int64_t kKeySteps[] = {0x9e3779b9, 0xbb67ae85};
  const Value any = words[0];
  const auto mixed = [&](Value product, Value word, int half, int round) {
    const Value round_key = low_word(key[half] + any.index(round * kKeySteps[half]));
    return binary(Binary::Kind::bitwise_xor, high_word(product),
                  binary(Binary::Kind::bitwise_xor, word, round_key));
  };
  for (int round = 0; round < kRounds; ++round) {
    const Value first = words[0] * any.index(kFactors[0]);
    const Value second = words[2] * any.index(kFactors[1]);
    words = {mixed(second, words[1], 0, round), low_word(second), mixed(first, words[3], 1, round),
             low_word(first)};
  }
  return words;
}

// Inputs: the shape, and a seed of two integers. TensorFlow scrambles the seed into a key and the
// high half of a counter, and takes four numbers from each value of the low half.
void stateless_random_uniform(Context& op) {
  constexpr int64_t kFractions = 1 << 23;
  expect(op.inputs().size() == 2, "has {} inputs; expected 2", op.inputs().size());
  expect_numeric(op.input(0), kIndex);
  expect_numeric(op.input(1), kIndex);
  expect_numeric(op.output(), kFloat32);
  const Value shape = cast(op.value(0), DType::i64);
  const Values seeds = equal_parts(reshaped(cast(op.value(1), DType::i64), Integers{2}), 0, 2);
  const auto [key0, key1, counter2, counter3] =
      philox({low_word(seeds[0]), high_word(seeds[0]), low_word(seeds[1]), high_word(seeds[1])},
             {shape.index(0x3ec8f720), shape.index(0x02461e29)});

  const Value count = reduced(Reduce::Kind::product, shape, {0}, /*keep_dims=*/false);
  const Value blocks = counting((count + shape.index(3)) / shape.index(4));
  Values columns;
  for (const Value word : philox({blocks, shape.index(0), counter2, counter3}, {key0, key1})) {
    columns.push_back(unsqueezed(word, {1}));
  }
  const Value words = sliced(flattened(joined(columns, 1)), 0, shape.list({0}), flattened(count));
  const Value fractions = binary(Binary::Kind::bitwise_and, words, shape.index(kFractions - 1));
  const Value uniform = cast(reshaped(fractions, shape), DType::f32);
  emit_into(op.result(), Binary{Binary::Kind::multiply}, {uniform, uniform.like(1.0 / kFractions)});
}

constexpr Translator kTensorFlowTranslators[] = {
    {"Erf", [](Context& op) { op.emit(Unary{Unary::Kind::erf}); }},
    {"FusedBatchNormV3", fused_batch_norm},
    {"StatelessRandomUniform", stateless_random_uniform},
};

}  // namespace

Translators tensorflow_translators() { return kTensorFlowTranslators; }

}  // namespace plait::tflite
