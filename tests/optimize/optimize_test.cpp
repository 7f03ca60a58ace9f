#include "rewrites.h"
#include "support/errors.h"

namespace plait::test {
namespace {

TEST_F(Rewrites, DeadCodeAndItsConstantsGo) {
  const TensorId x = image();
  net.add(kRelu, {conv(x)});
  EXPECT_EQ(left({net.add(Softmax{}, {x})}), "SOFTMAX");
  for (const Tensor& tensor : graph.tensors) EXPECT_FALSE(tensor.is_constant());
}

TEST_F(Rewrites, ChainsOfConstantsFold) {
  const TensorId squashed = net.add(Unary{Unary::Kind::tanh}, {net.constant(pattern({2}))});
  const TensorId doubled = net.add(Binary{}, {squashed, squashed});
  EXPECT_EQ(left({net.add(Binary{}, {image(), doubled}), doubled}), "BINARY");
  EXPECT_TRUE(graph.tensors[graph.outputs[1]].is_constant());
}

TEST_F(Rewrites, AConstantThatWouldSwellStaysAnOperation) {
  EXPECT_EQ(left({pad(net.constant(pattern({1}, int8(1))), {0, 1 << 21})}), "PAD");
}

TEST_F(Rewrites, Float16WeightsAreReadAsTheyLie) {
  const TensorId stored = net.constant(pattern({3, 2}, {DType::f16}));
  const TensorId widened = net.add(Convert{}, {stored}, Encoding{});
  ASSERT_EQ(left({net.add(FullyConnected{}, {image(), widened})}), "FULLY_CONNECTED");
  EXPECT_EQ(operation(0).inputs[1], stored);
}

TEST_F(Rewrites, ActivationsFoldIntoTheirProducerWhichKeepsTheirOrigins) {
  const TensorId y = net.add(Unary{.activation = {-3, 6}}, {net.add(kRelu, {conv(image())})});
  ASSERT_EQ(left({y}), "CONV");
  EXPECT_EQ(*operation(0).activation(), Activation::relu6());
  EXPECT_EQ(join(operation(0).origins),
            "operator 0 (CONV), operator 1 (UNARY), operator 2 (UNARY)");
}

TEST_F(Rewrites, ClampsThatDoNotOverlapFoldToTheLaterBound) {
  const TensorId low = conv(image(int8(1)), {.activation = {-5, -2}});
  EXPECT_EQ(left({net.add(kRelu, {low})}), "CONV");
}

TEST_F(Rewrites, AnOutputIsNeverFusedAway) {
  const TensorId y = conv(image());
  EXPECT_EQ(left({y, net.add(kRelu, {y})}), "CONV UNARY");
}

TEST_F(Rewrites, AnActivationStaysWhenAnotherReaderNeedsItsInput) {
  const TensorId y = conv(image());
  EXPECT_EQ(left({net.add(Binary{}, {y, net.add(kRelu, {y})})}), "CONV UNARY BINARY");
}

TEST_F(Rewrites, AnActivationThatRescalesKeepsBothRoundings) {
  EXPECT_EQ(left({net.add(kRelu, {conv(image(int8(1)))}, int8(0.3F, -128))}), "CONV UNARY");
}

TEST_F(Rewrites, AFloatTimesItsLogisticIsOneOperation) {
  const TensorId x = image();
  const Binary multiply{Binary::Kind::multiply, Activation::relu6()};
  ASSERT_EQ(left({net.add(multiply, {net.add(Unary{Unary::Kind::logistic}, {x}), x})}), "UNARY");
  EXPECT_EQ(operation(0).as<Unary>()->kind, Unary::Kind::swish);
}

TEST_F(Rewrites, OtherProductsWithALogisticStay) {
  const TensorId x = image();
  const auto gated = [&](TensorId value, TensorId gate) {
    return net.add(Binary{Binary::Kind::multiply}, {value, gate});
  };
  const Unary logistic{Unary::Kind::logistic};
  const TensorId shared = net.add(logistic, {x});
  const TensorId of_another = gated(x, net.add(logistic, {image()}));
  const TensorId clamped = gated(x, net.add(Unary{logistic.kind, {0.5F, 1}}, {x}));
  EXPECT_EQ(left({of_another, clamped, gated(x, shared), shared}),
            "UNARY UNARY BINARY UNARY BINARY BINARY");
}

TEST_F(Rewrites, ZeroPaddingFoldsIntoAConvolution) {
  ASSERT_EQ(left({conv(pad(image()))}), "CONV");
  EXPECT_EQ(operation(0).as<Conv>()->window, (Window{{1, 1, 1, 2}, {1, 1, 3, 0}}));
}

TEST_F(Rewrites, FoldedQuantizedPaddingIsStillTheZeroPoint) {
  EXPECT_EQ(left({conv(pad(image(int8(1, 5))))}), "CONV");
}

TEST_F(Rewrites, FoldedPaddingAroundAnEmptyImageIsNotLost) {
  const TensorId y = conv(pad(net.input(pattern({1, 0, 4, 2}))));
  ASSERT_GT(net[y].elements(), 0);
  EXPECT_EQ(left({y}), "CONV");
}

TEST_F(Rewrites, OtherPaddingStays) {
  const TensorId x = image();
  const TensorId ones =
      net.add(Pad{}, {x, net.integers({0, 0, 1, 1, 1, 1, 0, 0}), net.constant(array({}, {1}))});
  EXPECT_EQ(
      left({conv(ones), conv(pad(x, {0, 0, 0, 0, 0, 0, 1, 1})), conv(pad(x), {{{2}, {2}, true}})}),
      "PAD CONV PAD CONV PAD CONV");
}

TEST_F(Rewrites, APaddedZeroWinsAMaximumAndCountsInAnAverage) {
  const TensorId padded = pad(net.input(array({1, 1, 1, 1}, {-8})), {0, 0, 0, 1, 0, 1, 0, 0});
  const TensorId largest = net.add(Pool{Pool::Kind::max, 2, 2}, {padded});
  const TensorId mean = net.add(Pool{Pool::Kind::average, 2, 2}, {padded});
  EXPECT_EQ(left({largest, mean}), "PAD POOL POOL");
  EXPECT_EQ(values_of(net[largest]), Values{0});
  EXPECT_EQ(values_of(net[mean]), Values{-2});
}

TEST_F(Rewrites, AnAddedConstantThatIsNoBiasStaysRight) {
  const TensorId x = net.input(pattern({1, 4, 4, 2}));
  // As many elements as there are channels, but along the width; and one that widens the result.
  const TensorId sideways = net.add(Binary{}, {conv(x), net.constant(pattern({2, 1}))});
  const TensorId widened = net.add(Binary{}, {conv(x), net.constant(pattern({3, 1, 1, 2}))});
  EXPECT_EQ(left({sideways, widened}), "CONV BINARY CONV BINARY");
}

TEST_F(Rewrites, UnsignedActivationsBecomeSignedBetweenTheEdges) {
  const TensorId y = net.add(Pool{Pool::Kind::max, 2, 2}, {conv(pad(image(uint8(1, 7))))});
  ASSERT_EQ(left({y}), "CONVERT CONV POOL CONVERT");
  const Tensor& inside = graph.tensors[operation(1).outputs[0]];
  EXPECT_EQ(inside.dtype, DType::i8);
  EXPECT_EQ(inside.zero_point(), 7 - 128);
}

TEST_F(Rewrites, AConversionAtTheEdgeAbsorbsTheChangeOfSign) {
  const TensorId quantized = net.add(Convert{}, {image()}, uint8(0.5F, 100));
  EXPECT_EQ(left({net.add(Convert{}, {conv(quantized)}, Encoding{})}), "CONVERT CONV CONVERT");
}

TEST_F(Rewrites, PlainBytesKeepTheirType) { EXPECT_EQ(left({pad(image({DType::u8}))}), "PAD"); }

}  // namespace
}  // namespace plait::test
