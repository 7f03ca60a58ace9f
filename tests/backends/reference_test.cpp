// The reference kernels against values worked out on paper, since all else is checked against them.
#include <gtest/gtest.h>

#include "support/net.h"

namespace plait::test {
namespace {

using enum DType;

Values result(const Attributes& attributes, const std::vector<Tensor>& inputs,
              const std::optional<Encoding>& encoding = {}) {
  return values_of(evaluate(attributes, inputs, encoding));
}

Tensor vector(const Values& values, const Encoding& encoding = {}) {
  return array({std::ssize(values)}, values, encoding);
}

Tensor filled(const Shape& shape, double value, const Encoding& encoding = {}) {
  return array(shape, Values(product(shape), value), encoding);
}

Tensor one_to_nine() { return array({1, 3, 3, 1}, {1, 2, 3, 4, 5, 6, 7, 8, 9}); }

TEST(ReferenceConv, SlidesPadsAndDilates) {
  const Tensor x = one_to_nine();
  const Tensor w = array({1, 2, 2, 1}, {1, 10, 100, 1000});
  EXPECT_EQ(result(Conv{}, {x, w}), (Values{5421, 6532, 8754, 9865}));
  // SAME puts the odd row and column of padding at the end.
  EXPECT_EQ(result(Conv{{{2}, {2}, true}}, {x, w}), (Values{5421, 603, 87, 9}));
  EXPECT_EQ(result(Conv{{{2, 1, 1, 0}, {2, 1, 1, 0}}}, {x, w}), (Values{1000, 3200, 7040, 9865}));
  EXPECT_EQ(result(Conv{{{1, 2}, {1, 2}}}, {x, w}), Values{9731});
}

TEST(ReferenceConv, AWindowWhollyInThePaddingGivesTheBias) {
  const Conv padded{{{}, {1, 1, 2, 1}}};
  EXPECT_EQ(result(padded, {filled({1, 1, 1, 1}, 2), filled({1, 1, 1, 1}, 3), vector({1})}),
            (Values{1, 1, 7, 1}));
}

TEST(ReferenceConv, GroupsAndDepthMultipliers) {
  EXPECT_EQ(
      result(Conv{}, {array({1, 1, 1, 4}, {1, 2, 3, 4}), array({2, 1, 1, 2}, {1, 10, 1, 10})}),
      (Values{21, 43}));
  const Tensor w = array({1, 1, 2, 4}, {1, 2, 3, 4, 10, 20, 30, 40});
  EXPECT_EQ(result(Conv{{}, Conv::Filter::ihwo}, {array({1, 1, 2, 2}, {1, 2, 3, 4}), w}),
            (Values{31, 62, 126, 168}));
}

TEST(ReferenceConv, QuantizedPaddingIsTheZeroPoint) {
  const Tensor x = array({1, 1, 2, 1}, {101, 103}, uint8(1, 100));
  const Tensor w = array({1, 1, 3, 1}, {51, 52, 47}, uint8(1, 50));
  EXPECT_EQ(result(Conv{{.same = true}}, {x, w}, uint8(1, 10)), (Values{3, 17}));
}

TEST(ReferenceFullyConnected, TakesFloat16AndClamps) {
  const FullyConnected op{.activation = Activation::relu6()};
  const Tensor w = array({3, 2}, {0.5, 1, -2, 0, 4, 4}, {f16});
  EXPECT_EQ(result(op, {vector({1, 2}), w, vector({0.25, 1, 0}, {f16})}), (Values{2.75, 0, 6}));
}

TEST(ReferenceFullyConnected, EachChannelHasItsScaleAndZeroPoint) {
  const Tensor x = vector({3, 5}, int8(0.5F, 1));
  const Tensor w = array({2, 2}, {1, 2, 1, 2}, {i8, {{1, 4}, {0, -1}}});
  // (10 + 2) * 0.5 and (16 - 6) * 2, less 3.
  EXPECT_EQ(result(FullyConnected{}, {x, w, vector({2, -6}, {i32})}, int8(1, -3)), (Values{3, 17}));
}

TEST(ReferenceFullyConnected, ExtremeProductsSumExactly) {
  const Tensor w = array({2, 2}, {127, 127, -128, -128}, int8(1));
  EXPECT_EQ(result(FullyConnected{}, {vector({255, 255}, uint8(1)), w}, uint8(510, 128)),
            (Values{255, 0}));
}

TEST(ReferenceFullyConnected, QuantizedSumsWrap) {
  const Tensor one = array({1, 1}, {1}, int8(1));
  EXPECT_EQ(result(FullyConnected{}, {one, one, vector({INT32_MAX}, {i32})}), Values{-128});
}

TEST(ReferenceFullyConnected, FloatsAccumulateInDouble) {
  EXPECT_EQ(result(FullyConnected{}, {vector({0x1p30, 1, -0x1p30}), filled({1, 3}, 1)}), Values{1});
}

TEST(ReferencePool, PaddingTakesNoPart) {
  const Window same{{2}, {2}, true};
  EXPECT_EQ(result(Pool{Pool::Kind::average, 2, 2, same}, {one_to_nine()}),
            (Values{3, 4.5, 7.5, 9}));
  EXPECT_EQ(result(Pool{Pool::Kind::max, 1, 2, same}, {array({1, 1, 3, 1}, {-2, -1, -3})}),
            (Values{-1, -3}));
}

TEST(ReferencePool, QuantizedAveragesRoundHalfToEven) {
  const Tensor x = array({1, 1, 4, 1}, {1, 2, 3, 4}, int8(1, 1));
  EXPECT_EQ(result(Pool{Pool::Kind::average, 1, 2}, {x}), (Values{1, 3, 3}));
}

TEST(ReferenceResize, EachWayOfSampling) {
  const Tensor x = array({1, 1, 2, 1}, {0, 12});
  const Tensor four = vector({1, 4}, {i32});
  EXPECT_EQ(result(Resize{}, {x, four}), (Values{0, 6, 12, 12}));
  EXPECT_EQ(result(Resize{.half_pixel_centers = true}, {x, four}), (Values{0, 3, 9, 12}));
  EXPECT_EQ(result(Resize{.align_corners = true}, {x, vector({1, 3}, {i32})}), (Values{0, 6, 12}));
  EXPECT_EQ(result(Resize{.align_corners = true}, {one_to_nine(), vector({1, 1}, {i32})}),
            Values{1});
  const Tensor column = array({1, 2, 1, 1}, {10, 22}, uint8(1, 10));
  EXPECT_EQ(result(Resize{}, {column, vector({4, 1}, {i32})}, uint8(2, 1)), (Values{1, 4, 7, 7}));
}

TEST(ReferenceUnary, StaysFiniteAtLargeMagnitudes) {
  const Tensor x = vector({-0x1p100, 0, 0x1p100});
  EXPECT_EQ(result(Unary{Unary::Kind::logistic}, {x}), (Values{0, 0.5, 1}));
  EXPECT_EQ(result(Unary{Unary::Kind::tanh}, {x}), (Values{-1, 0, 1}));
  EXPECT_EQ(result(Unary{Unary::Kind::hard_swish}, {vector({-4, -1.5, 1.5, 4})}),
            (Values{0, -0.375, 1.125, 4}));
}

TEST(ReferenceUnary, NanPassesThroughAnActivation) {
  EXPECT_TRUE(std::isnan(result(Unary{.activation = Activation::relu6()}, {vector({NAN})})[0]));
}

TEST(ReferenceUnary, Quantized) {
  const Tensor x = vector({-128, 10, 14, 127}, int8(0.5F, 10));
  EXPECT_EQ(result(Unary{.activation = Activation::relu6()}, {x}), (Values{10, 10, 14, 22}));
  EXPECT_EQ(result(Unary{Unary::Kind::logistic}, {x}, int8(0x1p-8F, -128)),
            (Values{-128, 0, 97, 127}));
}

TEST(ReferenceBinary, EachKindInFloatAndQuantized) {
  using enum Binary::Kind;
  const std::vector<std::pair<Binary::Kind, Values>> cases = {
      {add, {-1, 2, 5, 8}},    {subtract, {-3, -6, 3, 0}}, {multiply, {-2, -8, 4, 16}},
      {maximum, {1, 4, 4, 4}}, {minimum, {-2, -2, 1, 4}},  {prelu, {-2, -8, 4, 4}}};
  const Tensor a = array({2, 1}, {-1, 11}, int8(0.5F, 3));  // -2 and 4
  const Tensor b = array({2}, {-1, 11}, int8(0.25F, -5));   // 1 and 4
  for (const auto& [kind, expected] : cases) {
    EXPECT_EQ(result(Binary{kind}, {array({2, 1}, {-2, 4}), vector({1, 4})}), expected);
    EXPECT_EQ(result(Binary{kind}, {a, b}, int8(1)), expected);
  }
}

TEST(ReferenceBinary, IntegersWrapAndThenClamp) {
  const Tensor a = vector({INT32_MAX, 3, 9}, {i32});
  const Tensor one = vector({1}, {i32});
  EXPECT_EQ(result(Binary{}, {a, one}), (Values{INT32_MIN, 4, 10}));
  EXPECT_EQ(result(Binary{.activation = Activation::relu6()}, {a, one}), (Values{0, 4, 6}));
  const Tensor big = vector({0x1p31, 0x1p32}, {i64});
  EXPECT_EQ(result(Binary{Binary::Kind::multiply}, {big, big}), (Values{0x1p62, 0}));
}

TEST(ReferenceConvert, RoundsHalfToEvenAndSaturates) {
  EXPECT_EQ(result(Convert{}, {vector({1, 3, -1, -3, 1e9, -INFINITY, NAN})}, int8(2, 1)),
            (Values{1, 3, 1, -1, 127, -128, -128}));
  EXPECT_EQ(result(Convert{}, {vector({0, 255}, uint8(1, 128))}, int8(1)), (Values{-128, 127}));
  EXPECT_EQ(result(Convert{}, {vector({2049, 1e6})}, Encoding{f16}), (Values{2048, INFINITY}));
}

TEST(ReferenceConvert, DequantizesPerChannel) {
  const Tensor x = array({2, 2}, {1, 2, 3, 4}, {i8, {{0.5F, 2}, {0, 1}, 1}});
  EXPECT_EQ(result(Convert{}, {x}, Encoding{}), (Values{0.5, 2, 1.5, 6}));
}

TEST(ReferenceMovement, ConcatInterleavesAndSkipsEmptyInputs) {
  EXPECT_EQ(
      result(Concat{1}, {array({2, 1}, {1, 2}), array({2, 0}, {}), array({2, 2}, {3, 4, 5, 6})}),
      (Values{1, 3, 4, 2, 5, 6}));
}

TEST(ReferenceMovement, PadFillsWithRealZeroOrTheGivenValue) {
  const Tensor amounts = vector({1, 0, 0, 1}, {i32});
  const Encoding shifted = int8(1, -7);
  const Tensor x = array({1, 2}, {1, 2}, shifted);
  EXPECT_EQ(result(Pad{}, {x, amounts}), (Values{-7, -7, -7, 1, 2, -7}));
  EXPECT_EQ(result(Pad{}, {x, amounts, vector({5}, shifted)}), (Values{5, 5, 5, 1, 2, 5}));
  EXPECT_EQ(result(Pad{}, {array({0, 1}, {}), amounts}), (Values{0, 0}));
}

TEST(ReferenceReduce, AlongAnyAxes) {
  const Values values = {1, 2, 3, 4, 5, 6, 7, 8};
  const Tensor outer = vector({0, -1}, {i32});
  const Reduce sum{Reduce::Kind::sum};
  EXPECT_EQ(result(sum, {array({2, 2, 2}, values), outer}), (Values{14, 22}));
  EXPECT_EQ(result(Reduce{}, {array({2, 2, 2}, values), outer}), (Values{3.5, 5.5}));
  EXPECT_EQ(result(Reduce{}, {array({2, 2, 2}, values, uint8(1, 1)), outer}), (Values{3, 5}));
  EXPECT_EQ(result(sum, {array({0, 2, 2}, {}), outer}), (Values{0, 0}));
}

TEST(ReferenceArgReduce, TakesTheFirstExtremeOrNan) {
  const Tensor x = array({2, 3}, {1, 7, 7, 4, NAN, 2});
  EXPECT_EQ(result(ArgReduce{}, {x, vector({1}, {i32})}, Encoding{i64}), (Values{1, 1}));
  EXPECT_EQ(result(ArgReduce{ArgReduce::Kind::min}, {x, vector({0}, {i32})}, Encoding{i32}),
            (Values{0, 1, 1}));
}

TEST(ReferenceSoftmax, NormalizesEachRowAtAnyMagnitude) {
  EXPECT_EQ(result(Softmax{}, {array({2, 2}, {1e30, 1e30, -1e30, 0})}), (Values{0.5, 0.5, 0, 1}));
  const Softmax base_three{std::log(3.0F)};
  EXPECT_NEAR(result(base_three, {vector({4, 5})})[1], 0.75, 1e-7);
  EXPECT_EQ(result(base_three, {vector({4, 6}, int8(0.5F))}, uint8(0x1p-8F)), (Values{64, 192}));
}

}  // namespace
}  // namespace plait::test
