// Every back end and rewrite against the reference kernels, on NaN, infinities, huge values, flat
// rows and empty tensors.

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "candidates.h"
#include "support/random_nets.h"
#include "support/run.h"
#include "support/seeds.h"
#include "support/special_values.h"

namespace plait::test {
namespace {

constexpr double kLargestFloat = std::numeric_limits<float>::max();

// Each net is run with every kind of special value, and with an empty input.
void check_nets(uint64_t count, FunctionRef<Net(uint64_t seed)> make, bool has_floats = true) {
  constexpr uint64_t kVariants = 5;
  const auto check_seed = [&](uint64_t seed) {
    const Net net = make(seed);
    if (has_floats) check_special_values(net, seed);
    check_emptied(net, seed);
  };
  for_each_seed(count, check_seed, has_floats ? kVariants : 1);
}

// With the exact right values, which a tolerance that grows with the inputs would not demand.
void expect_everywhere(const Net& net, const Tensor& expected, double tolerance) {
  for (const Candidate& candidate : candidates()) {
    if (candidate.is_acl()) continue;
    Session session(compile(net.model(), candidate.options, candidate.opened));
    EXPECT_EQ(difference(run(session, net)[0], expected, tolerance), "") << candidate.name;
  }
}

class SpecialOperands : public testing::TestWithParam<OperationSubject> {};

TEST_P(SpecialOperands, AgreeWithReference) {
  const bool has_floats = GetParam().dtype == DType::f32;
  const auto make = [](uint64_t seed) { return random_operation(GetParam(), seed); };
  check_nets(has_floats ? 30 : 10, make, has_floats);
}

INSTANTIATE_TEST_SUITE_P(, SpecialOperands, testing::ValuesIn(operation_subjects()),
                         [](const auto& test) { return test.param.name; });

TEST(SpecialInputs, OfRandomGraphs) {
  check_nets(50, [](uint64_t seed) { return random_graph(DType::f32, seed); });
}

TEST(SpecialInputs, OfChains) {
  check_nets(50, [](uint64_t seed) { return random_blocks(DType::f32, seed); });
}

TEST(SpecialInputs, OfNchwGraphs) {
  check_nets(30, [](uint64_t seed) { return random_nchw_graph(DType::f32, seed); });
}

TEST(SpecialInputs, OfElementRuns) {
  check_nets(30, [](uint64_t seed) { return random_element_run(seed); });
}

TEST(SpecialInputs, OfAttention) {
  check_nets(50, [](uint64_t seed) { return random_attention(seed); });
}

class SpecialWinogradInputs : public testing::TestWithParam<WinogradSubject> {};

TEST_P(SpecialWinogradInputs, AgreeWithReference) {
  check_nets(5, [](uint64_t seed) { return random_winograd(GetParam(), seed); });
}

INSTANTIATE_TEST_SUITE_P(, SpecialWinogradInputs, testing::ValuesIn(winograd_subjects()));

// Otherwise the empty cases would prove little.
TEST(EmptyInputs, SuitMostRandomNets) {
  int suited = 0;
  for (uint64_t seed = 0; seed < 50; ++seed)
    suited += emptied(random_blocks(DType::f32, seed), seed) ? 1 : 0;
  EXPECT_GT(suited, 15);
}

TEST(ASpoiltNet, HoldsBystandersToTheCleanTolerance) {
  Net net;
  net.output(net.add(Unary{Unary::Kind::negate}, {net.input(pattern({100}))}));
  for (const SpoiltNet& variant : SpoiltNet::variants_of(net, 0)) {
    const Values right = values_of(variant.net()[net.outputs()[0]]);
    EXPECT_EQ(variant.faults_in({array({100}, right)}), "");
    EXPECT_NE(variant.faults_in({generate({100}, {}, [&](int64_t i) { return right[i] + 0.01; })}),
              "");
  }
}

TEST(FlatRows, NormalizeToZero) {
  const Values levels{0.3, -41.7, 1000.1, 3e20, -kLargestFloat, 1e-30};
  for (const int64_t length : {3, 37, 768, 5000}) {
    const Shape shape{std::ssize(levels), length};
    Net net;
    const TensorId x =
        net.input(generate(shape, {}, [&](int64_t i) { return levels[i / length]; }));
    net.output(net.add(LayerNorm{1e-12F}, {x}));
    expect_everywhere(net, generate(shape, {}, [](int64_t) { return 0; }), 0);
  }
}

TEST(FlatRows, AreTheirOwnMeans) {
  for (const Shape& shape : {Shape{1, 777, 1}, {2, 3001, 1}, {2, 99, 37}}) {
    for (const double first : {41.7, -kLargestFloat}) {
      const auto level = [&](int64_t i) {
        return i % shape[2] == 0 ? first : 0.1 * (i % shape[2]);
      };
      Net net;
      net.output(net.add(Reduce{}, {net.input(generate(shape, {}, level)), net.integers({1})}));
      expect_everywhere(net, generate({shape[0], shape[2]}, {}, level), 0);
    }
  }
}

TEST(AnAveragePool, OfHugeValuesIsFinite) {
  const auto level = [](int64_t i) { return i % 5 == 0 ? 0x1p127 : 1; };
  Net net;
  net.output(
      net.add(Pool{Pool::Kind::average, 2, 2}, {net.input(generate({1, 2, 3, 5}, {}, level))}));
  expect_everywhere(net, generate({1, 1, 2, 5}, {}, level), 0);
}

TEST(Rows, NormalizeAlikeAtAnyScaleAndOffset) {
  for (const auto& [scale, offset] : {std::pair{0x1p100, 0.0}, {0x1p-90, 0.0}, {0x1p-10, 4096.0}}) {
    const auto sign = [](int64_t i) { return i % 2 == 0 ? 1.0 : -1.0; };
    const auto value = [&, scale = scale, offset = offset](int64_t i) {
      return offset + scale * sign(i);
    };
    Net net;
    net.output(net.add(LayerNorm{}, {net.input(generate({2, 770}, {}, value))}));
    expect_everywhere(net, generate({2, 770}, {}, sign), 1e-5);
  }
}

// The keys times the scale would overflow, and so would the values' sum before its division.
TEST(Attention, OverflowsNoSoonerThanItsOperations) {
  const auto filled = [](const Shape& shape, double value) {
    return generate(shape, {}, [&](int64_t) { return value; });
  };
  Net net;
  const TensorId scores =
      net.add(BatchMatMul{.transpose_b = true},
              {net.input(filled({1, 4, 8}, 0x1p-120)), net.input(filled({1, 16, 8}, 0x1p120))});
  const TensorId scaled =
      net.add(Binary{Binary::Kind::multiply}, {scores, net.constant(array({}, {1024}))});
  net.output(net.add(BatchMatMul{},
                     {net.add(Softmax{}, {scaled}), net.input(filled({1, 16, 8}, 0x1p126))}));
  expect_everywhere(net, filled({1, 4, 8}, 0x1p126), 0x1p106);
}

TEST(AnInfiniteWeight, MakesInfinitiesInWinogradLayers) {
  const auto weight = [](int64_t i) { return i == 0 ? INFINITY : 0.01; };
  Net net;
  net.output(net.add(Conv{}, {net.input(generate({1, 26, 26, 32}, {}, [](int64_t) { return 1; })),
                              net.constant(generate({32, 3, 3, 32}, {}, weight))}));
  const auto sum = [](int64_t i) { return i % 32 == 0 ? INFINITY : 2.88; };
  expect_everywhere(net, generate({1, 24, 24, 32}, {}, sum), 1e-4);
}

TEST(Quantizing, DividesByTheScale) {
  const float scale = 2.0F / 255;
  const auto pixel = [](int64_t i) { return static_cast<float>(i) / 127.5F - 1; };
  const auto step = [&](int64_t i) {
    return std::min(std::nearbyint(pixel(i) / scale) + 128, 255.0F);
  };
  Net net;
  net.output(net.add(Convert{}, {net.input(generate({256}, {}, pixel))}, uint8(scale, 128)));
  expect_everywhere(net, generate({256}, uint8(scale, 128), step), 0);
}

}  // namespace
}  // namespace plait::test
