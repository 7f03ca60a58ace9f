#include <numbers>

#include "rewrites.h"

namespace plait::test {
namespace {

using enum Binary::Kind;

class Formulas : public Rewrites {
 protected:
  TensorId number(double value) { return net.constant(array({}, {value})); }
  TensorId row() { return net.constant(array({4}, {0.5, -2, 3, 1.25})); }
  TensorId of(Unary::Kind kind, TensorId a) { return net.add(Unary{kind}, {a}); }
  TensorId of(Binary::Kind kind, TensorId a, TensorId b) { return net.add(Binary{kind}, {a, b}); }
  TensorId times(TensorId a, double b) { return of(multiply, a, number(b)); }
  TensorId plus(TensorId a, double b) { return of(add, a, number(b)); }
  TensorId mean(TensorId a, double axis = -1) {
    return net.add(Reduce{Reduce::Kind::mean, true}, {a, net.integers({axis})});
  }
  TensorId gate(TensorId a, double divisor = std::numbers::sqrt2) {
    return plus(of(Unary::Kind::erf, of(divide, a, number(divisor))), 1);
  }
  TensorId root_of_mean_square(TensorId a, double axis = -1) {
    return of(Unary::Kind::sqrt, plus(mean(of(power, a, number(2)), axis), 1e-3));
  }
  Unary::Kind kind_of(int index) { return operation(index).as<Unary>()->kind; }

  TensorId x = net.input(array({3, 4}, {-4, -2.5, -1, -0.25, 0, 0.5, 1, 1.5, 2, 3.5, -3, 5}));
};

TEST_F(Formulas, GeluIsFoundInAnyOrder) {
  ASSERT_EQ(left({times(of(multiply, x, gate(x)), 0.5), of(multiply, times(x, 0.5), gate(x)),
                  of(multiply, times(gate(x), 0.5), x)}),
            "UNARY UNARY UNARY");
  for (const int i : {0, 1, 2}) EXPECT_EQ(kind_of(i), Unary::Kind::gelu);
  EXPECT_EQ(operation(0).origins.size(), 5);
}

TEST_F(Formulas, SoIsItsApproximation) {
  const auto around = [&](TensorId argument) {
    return of(multiply, times(x, 0.5), plus(of(Unary::Kind::tanh, argument), 1));
  };
  const TensorId cubed = times(of(add, x, times(of(power, x, number(3)), 0.044715)), 0.7978845608);
  const TensorId nested =
      of(multiply, times(x, 0.7978845608), plus(of(multiply, times(x, 0.044715), x), 1));
  ASSERT_EQ(left({around(cubed), around(nested)}), "UNARY UNARY");
  for (const int i : {0, 1}) EXPECT_EQ(kind_of(i), Unary::Kind::gelu_tanh);
}

TEST_F(Formulas, AndHardSwish) {
  const TensorId ramp = net.add(Unary{.activation = {0, 1}}, {plus(times(x, 1.0 / 6), 0.5)});
  const TensorId six = net.add(Binary{add, Activation::relu6()}, {x, number(3)});
  ASSERT_EQ(left({of(multiply, x, ramp), of(divide, of(multiply, x, six), number(6))}),
            "UNARY UNARY");
  for (const int i : {0, 1}) EXPECT_EQ(kind_of(i), Unary::Kind::hard_swish);
}

TEST_F(Formulas, AGateAfterAScaleAndAShiftLeavesThoseToTheProduct) {
  const auto one = [&](double value) { return net.constant(array({1}, {value})); };
  const TensorId y = of(add, of(multiply, one(0.7), conv(image())), one(-0.4));
  const TensorId six = net.add(Binary{add, Activation::relu6()}, {y, one(3)});
  ASSERT_EQ(left({of(divide, of(multiply, y, six), one(6))}), "CONV UNARY");
  EXPECT_EQ(kind_of(1), Unary::Kind::hard_swish);
}

TEST_F(Formulas, AConstantKeepsTheAxesThatMayRaiseARank) {
  const TensorId matrix = net.add(Reshape{}, {x, net.integers({3, 4})});
  left({of(add, matrix, net.constant(pattern({1, 4}))),
        of(add, matrix, net.constant(pattern({1, 1, 4}))),
        of(add, x, net.constant(pattern({1, 4})))});
  for (int i = 0; const size_t rank : {1, 3, 2}) {
    EXPECT_EQ(graph.tensors[operation(++i).inputs[1]].rank(), rank);
  }
}

TEST_F(Formulas, WhatOnlyLooksLikeGeluStays) {
  const TensorId other = net.input(pattern({3, 4}));
  left({times(of(multiply, x, gate(x, 1.41)), 0.5), times(of(multiply, x, gate(x)), 0.51),
        times(of(multiply, other, gate(x)), 0.5)});
  EXPECT_EQ(graph.operations.size(), 15);
}

TEST_F(Formulas, ALayerNormTakesItsGammaAndBeta) {
  const TensorId centred = of(subtract, x, mean(x));
  const TensorId normalized = of(divide, centred, root_of_mean_square(centred));
  ASSERT_EQ(left({of(add, of(multiply, normalized, row()), row())}), "LAYER_NORM");
  EXPECT_TRUE(operation(0).as<LayerNorm>()->centres);
  EXPECT_EQ(operation(0).origins.size(), 9);
}

TEST_F(Formulas, AnRmsNormDoesNotCentre) {
  const TensorId inverse = of(divide, number(1), root_of_mean_square(x));
  ASSERT_EQ(left({of(multiply, row(), of(multiply, x, inverse))}), "LAYER_NORM");
  EXPECT_FALSE(operation(0).as<LayerNorm>()->centres);
}

TEST_F(Formulas, KerasSpellsALayerNormAsAScaleAndAShift) {
  const TensorId centre = mean(x);
  const TensorId variance = mean(of(squared_difference, x, centre));
  const TensorId scale = of(multiply, of(Unary::Kind::rsqrt, plus(variance, 1e-3)), row());
  const TensorId shift = of(subtract, row(), of(multiply, centre, scale));
  EXPECT_EQ(left({of(add, of(multiply, x, scale), shift)}), "LAYER_NORM");
}

TEST_F(Formulas, ANormAlongAnotherAxisStays) {
  EXPECT_EQ(left({of(divide, x, root_of_mean_square(x, 0))}), "UNARY REDUCE BINARY UNARY BINARY");
}

TEST_F(Formulas, AGammaAfterABetaStaysApart) {
  const TensorId normalized = net.add(LayerNorm{1e-3F}, {x});
  EXPECT_EQ(left({of(multiply, of(add, normalized, row()), row())}), "LAYER_NORM BINARY");
}

TEST_F(Formulas, ABatchNormAndItsActivationJoinAProduct) {
  const auto normalized = [&](const Attributes& product, TensorId input, const Shape& weights) {
    const TensorId y = net.add(product, {input, net.constant(pattern(weights)), row()});
    const TensorId scaled = of(multiply, row(), of(divide, of(subtract, y, row()), number(3)));
    return net.add(kRelu, {of(add, scaled, row())});
  };
  EXPECT_EQ(left({normalized(Conv{}, image(), {4, 3, 3, 2}),
                  normalized(Conv{{}, Conv::Filter::ihwo}, image(), {2, 3, 3, 4}),
                  normalized(Conv{{}, Conv::Filter::oihw}, image(), {4, 2, 3, 3}),
                  normalized(TransposeConv{}, image(), {4, 3, 3, 2}),
                  normalized(FullyConnected{true, {}, true}, x, {4, 4})}),
            "CONV CONV CONV TRANSPOSE_CONV FULLY_CONNECTED");
}

TEST_F(Formulas, ArithmeticThatNoWeightsCanHoldStays) {
  const auto product = [&](Activation activation = {}) {
    return net.add(FullyConnected{true, activation}, {x, net.constant(pattern({4, 4}))});
  };
  left({of(subtract, row(), product()), of(divide, product(), number(0)),
        of(add, product(Activation::relu()), row()),
        of(add, product(), net.constant(pattern({1, 1, 4})))});
  EXPECT_EQ(graph.operations.size(), 8);
}

}  // namespace
}  // namespace plait::test
