#include <limits>

#include "rewrites.h"

namespace plait::test {
namespace {

class LookUps : public Rewrites {
 protected:
  // Some are out of range, on both sides.
  TensorId indices(const Values& shape, DType dtype = DType::i32) {
    const TensorId given = net.input(array({8}, {0, 3, -1, 4, 2, -2e9, 2e9, 1}, {dtype}));
    return net.add(Reshape{}, {given, net.integers(shape)});
  }
  TensorId compared(TensorId x, const Values& with = {0, 1, 2, 3}) {
    const TensorId classes = net.constant(array({1, 1, 4}, with, encoding_of(net[x])));
    const TensorId is_equal =
        net.add(Compare{Compare::Kind::equal}, {x, classes}, Encoding{DType::boolean});
    return net.add(Cast{}, {is_equal}, Encoding{});
  }
  TensorId one_hot(double on) {
    return net.add(OneHot{},
                   {indices({2, 4}, DType::i64), net.constant(array({}, {4}, {DType::i32})),
                    net.constant(array({}, {on})), net.constant(array({}, {0}))},
                   Encoding{});
  }
  TensorId product(TensorId rows, const Tensor& weights = pattern({4, 3})) {
    return net.add(FullyConnected{true, {}, true}, {rows, net.constant(weights)});
  }
  int64_t products_left(std::initializer_list<TensorId> outputs) {
    left(outputs);
    return std::ranges::count_if(graph.operations, &Operation::is_product);
  }
};

TEST_F(LookUps, AComparisonWithEveryIndexIsAGatherFromAFinishedTable) {
  const TensorId rows = product(compared(indices({2, 4, 1})));
  const TensorId biased = net.add(Binary{}, {rows, net.constant(pattern({1, 1, 3}))});
  const TensorId squashed = net.add(Unary{Unary::Kind::tanh}, {biased});
  const TensorId y =
      net.add(Binary{Binary::Kind::subtract}, {net.constant(pattern({3})), squashed});
  EXPECT_EQ(left({y}), "RESHAPE RESHAPE BINARY BINARY GATHER");
}

TEST_F(LookUps, SoIsAOneHot) {
  const TensorId y =
      net.add(FullyConnected{false, Activation::relu()},
              {one_hot(1), net.constant(pattern({3, 4})), net.constant(array({3}, {1, -2, 3}))});
  EXPECT_EQ(left({y}), "RESHAPE RESHAPE BINARY BINARY GATHER");
}

TEST_F(LookUps, WhatOnlyLooksLikeOneStays) {
  EXPECT_EQ(products_left({product(compared(indices({2, 4, 1}), {0, 1, 1, 3})),
                           product(compared(indices({2, 1, 4}))), product(one_hot(2))}),
            3);
}

TEST_F(LookUps, AnInfiniteWeightStillSpoilsEveryRow) {
  const Tensor weights = array({4, 1}, {1, std::numeric_limits<double>::infinity(), 2, 3});
  EXPECT_EQ(products_left({product(one_hot(1), weights)}), 1);
}

}  // namespace
}  // namespace plait::test
