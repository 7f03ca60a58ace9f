#include "rewrites.h"

namespace plait::test {
namespace {

class Transposes : public Rewrites {
 protected:
  TensorId transposed(TensorId x, const Values& order) {
    return net.add(Transpose{}, {x, net.integers(order)});
  }
  TensorId nchw_conv(TensorId x) {
    return transposed(conv(transposed(x, {0, 2, 3, 1}), {{.same = true}}), {0, 3, 1, 2});
  }
  TensorId per_channel(Binary::Kind kind, TensorId x) {
    return net.add(Binary{kind}, {x, net.constant(array({2, 1, 1}, {0.5, -2}))});
  }

  TensorId nchw = net.input(pattern({1, 2, 5, 6}));
};

TEST_F(Transposes, AResidualNetworkIsConvertedAtItsEdgesAlone) {
  const auto block = [&](TensorId x) {
    const TensorId y =
        per_channel(Binary::Kind::add, per_channel(Binary::Kind::multiply, nchw_conv(x)));
    return net.add(kRelu, {net.add(Binary{}, {y, x})});
  };
  EXPECT_EQ(left({block(block(nchw))}), "TRANSPOSE CONV BINARY CONV BINARY TRANSPOSE");
}

TEST_F(Transposes, AMeanOverTheImageNeedsNoneAfterIt) {
  EXPECT_EQ(left({net.add(Reduce{}, {nchw_conv(nchw), net.integers({2, 3})})}),
            "TRANSPOSE CONV REDUCE");
}

TEST_F(Transposes, ASqueezeLetsThemPass) {
  const TensorId rows = net.add(Reduce{.keep_dims = true}, {nchw_conv(nchw), net.integers({3})});
  const TensorId squeezed = net.add(Reshape{Reshape::Kind::squeeze}, {rows, net.integers({3})});
  EXPECT_EQ(left({net.add(Softmax{}, {transposed(squeezed, {0, 2, 1})})}),
            "TRANSPOSE CONV REDUCE RESHAPE SOFTMAX");
}

TEST_F(Transposes, AShapeIsReadFromTheOriginal) {
  EXPECT_EQ(left({net.add(ShapeOf{}, {nchw_conv(nchw)}, Encoding{DType::i32})}),
            "TRANSPOSE CONV SHAPE GATHER");
}

TEST_F(Transposes, PaddingReachesTheConvolution) {
  const TensorId padded = pad(nchw_conv(nchw), {0, 0, 0, 0, 1, 2, 3, 0});
  EXPECT_EQ(left({conv(transposed(padded, {0, 2, 3, 1}))}), "TRANSPOSE CONV CONV");
}

TEST_F(Transposes, ProductsReadTransposedWeightsAsTheyAreStored) {
  const TensorId stored = net.constant(pattern({6, 6}));
  const TensorId weights = transposed(stored, {1, 0});
  ASSERT_EQ(left({net.add(BatchMatMul{}, {nchw, weights}),
                  net.add(BatchMatMul{.transpose_b = true}, {nchw, weights}),
                  net.add(FullyConnected{}, {nchw, weights})}),
            "FULLY_CONNECTED FULLY_CONNECTED FULLY_CONNECTED");
  for (const int i : {0, 1, 2}) EXPECT_EQ(operation(i).inputs[1], stored);
}

TEST_F(Transposes, NothingMovesIfThatMakesMoreOfThem) {
  const TensorId y = nchw_conv(nchw);
  EXPECT_EQ(left({net.add(Unary{Unary::Kind::abs}, {y}), y}), "TRANSPOSE CONV TRANSPOSE UNARY");
}

}  // namespace
}  // namespace plait::test
