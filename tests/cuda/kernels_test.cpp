// The kernels against `reference`, on each generation of card. A real card runs the cases of all.
#include <cmath>

#include "card.h"
#include "support/cached_model.h"
#include "support/errors.h"
#include "support/gpu_nets.h"
#include "support/listing.h"
#include "support/packed_layer.h"
#include "support/run.h"
#include "support/seeds.h"

namespace plait::test {
namespace {

class Kernels : public CardTest, public testing::WithParamInterface<int> {
 protected:
  void SetUp() override {
    CardTest::SetUp();
    if (simulation() != nullptr) simulation()->architecture = GetParam();
  }

  // Each generation has seeds of its own, since every case costs a compilation.
  static void for_some_seeds(uint64_t count, FunctionRef<void(uint64_t)> check) {
    for_each_seed(count, [&](uint64_t seed) {
      SCOPED_TRACE(format("PLAIT_TEST_SEED={}", seed));
      check(seed + 1000 * GetParam() + GetParam() % 7);
    });
  }

  static double allowed_error(Precision precision) {
    if (precision == Precision::float32) return 1e-5;
    return precision == Precision::bfloat16 ? 2e-2 : 2e-3;
  }
};

INSTANTIATE_TEST_SUITE_P(, Kernels, testing::Values(75, 87, 90), testing::PrintToStringParamName());

constexpr std::array kPrecisions{Precision::float32, Precision::float16, Precision::tf32,
                                 Precision::bfloat16};

TEST_P(Kernels, AFloatProductIsExactAtEveryPrecision) {
  for_some_seeds(GetParam() == 90 ? 8 : 4, [](uint64_t seed) {
    const Options options = options_for(kPrecisions[seed % 4], KernelSearch::vary);
    EXPECT_EQ(faults(exact_product(DType::f32, seed), options), "");
  });
}

TEST_P(Kernels, AQuantizedProductHasTheHostsBits) {
  for_some_seeds(3, [](uint64_t seed) {
    const Net net = exact_product(DType::i8, seed);
    const auto program = program_of(net, options_for(Precision::float32, KernelSearch::vary));
    Session session(program);
    EXPECT_EQ(faults(session, net), "");
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "int8 tiles", kernels_of(*program));
  });
}

TEST_P(Kernels, NetworksLoseNoMoreThanTheirPrecision) {
  for_some_seeds(2, [](uint64_t seed) {
    const Precision precision = seed % 2 == 0 ? Precision::float16 : kPrecisions[seed / 2 % 4];
    const Net net = seed % 2 == 0 ? branching_network(seed / 2) : transformer_layer(seed / 2);
    EXPECT_LT(relative_error(program_of(net, options_for(precision)), net),
              allowed_error(precision));
  });
}

TEST_P(Kernels, AttentionRunsOnMatrixUnits) {
  for_some_seeds(3, [](uint64_t seed) {
    const Precision precision =
        seed % 2 == 0 || GetParam() < 80 ? Precision::float16 : Precision::bfloat16;
    const Net net = inner_attention(seed);
    const auto program = program_of(net, options_for(precision));
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "on matrix units", kernels_of(*program));
    EXPECT_LT(relative_error(program, net), allowed_error(precision) / 4);
  });
}

// These use nothing that differs between generations.
using Portable = CardTest;

TEST_F(Portable, PackedProductsAgreeWithReference) {
  for_each_seed(
      3, [](uint64_t seed) { EXPECT_EQ(PackedLayer(seed).faults(options_for()), "") << seed; });
}

TEST_F(Portable, ACacheStaysOnTheCard) {
  Session session(compile(cached_model(400), options_for()));
  for (int32_t position = 0; position < 3; ++position)
    EXPECT_EQ(faults_at_position(session, position), "");
}

TEST_F(Portable, TheOtherKernelsAgreeWithReference) {
  for (const Net& net : other_kernels())
    EXPECT_EQ(faults(net, options_for()), "") << listing(net.model().main());
}

class Narrow : public CardTest {
 protected:
  static Net two_layers(double input, double first_weight) {
    const auto filled = [](const Shape& shape, double value) {
      return generate(shape, {}, [=](int64_t /*index*/) { return value; });
    };
    Net net;
    const TensorId hidden =
        net.add(FullyConnected{},
                {net.input(filled({8, 16}, input)), net.constant(filled({16, 16}, first_weight))});
    net.output(net.add(FullyConnected{}, {hidden, net.constant(filled({16, 16}, 0.5))}));
    return net;
  }
};

TEST_F(Narrow, AnOverflowNamesItsLayerAndFailsThatRunAlone) {
  const Net fitting = two_layers(1, 64);
  Session session(program_of(fitting, options_for(Precision::float16)));
  EXPECT_ERROR(run(session, two_layers(64, 64)), "a value in its result is too large for float16");
  EXPECT_ERROR(run(session, two_layers(65520, 64)), "a value in its input is too large");
  EXPECT_ERROR(run(session, two_layers(64, 64)), "operator 0");
  EXPECT_EQ(faults(session, fitting), "");
  EXPECT_ERROR(program_of(two_layers(1, 1e5), options_for(Precision::float16)),
               "a value in its weights is too large");
}

TEST_F(Narrow, WhatFloat32WouldGiveIsNoOverflow) {
  Session session(program_of(two_layers(1, 64), options_for(Precision::float16)));
  for (const double value : {std::numeric_limits<double>::infinity(), std::nan("")})
    EXPECT_EQ(faults(session, two_layers(value, 64)), "");
  EXPECT_EQ(faults(two_layers(32, 64), options_for(Precision::float16)),
            "");  // only the last is large
  EXPECT_EQ(faults(two_layers(0x1p20, 64), options_for(Precision::bfloat16)), "");
}

// A tile multiplies them by zero, which must not reach the queries that do not see them.
TEST_F(Narrow, AttentionIgnoresValuesThatAQueryDoesNotSee) {
  Net net;
  const auto operand = [&](double last) {
    const Tensor values = generate(
        {24, 16}, {}, [=](int64_t i) { return i / 16 == 23 ? last : static_cast<double>(i % 3); });
    return net.add(Unary{Unary::Kind::negate}, {net.input(values)});
  };
  net.output(
      net.add(Attention{.scale = 0, .ahead = 0}, {operand(1), operand(1), operand(std::nan(""))}));
  Session session(program_of(net, options_for(Precision::float16)));
  EXPECT_EQ(difference(run(session, net)[0], net[net.outputs()[0]], 1e-5), "");
}

TEST_F(Narrow, ATensorThatIsAlsoAMaskOrWeightsStaysFloat32) {
  const Tensor eighths =
      generate({24, 24}, {}, [](int64_t i) { return static_cast<double>(i * 7 % 5) / 8; });
  Net net;
  const auto written = [&] { return net.add(Unary{Unary::Kind::negate}, {net.input(eighths)}); };
  const TensorId packed = written();
  const std::vector<TensorId> parts =
      net.add_many(Cut{}, {packed, net.integers({1})}, {{}, {}, {}});
  net.output(net.add(Attention{.masks = {{Attention::Mask::Kind::bias}}},
                     {parts[0], parts[1], parts[2], kAbsent, kAbsent, packed}));
  const TensorId square = written();
  net.output(net.add(FullyConnected{}, {square, square}));
  EXPECT_EQ(faults(net, options_for(Precision::float16)), "");
}

// The second piece of the concatenation starts in the middle of a vector.
TEST_F(Narrow, AnUnalignedInputIsReadAllTheSame) {
  Net net;
  const auto written = [&](const Shape& shape) {
    return net.add(Unary{Unary::Kind::negate}, {net.input(pattern(shape))});
  };
  const TensorId piece = written({1, 6 * 64});
  const TensorId weights = net.constant(pattern({8, 64}));
  net.output(net.add(FullyConnected{}, {piece, weights}));
  net.output(net.add(Unary{Unary::Kind::abs}, {net.add(Concat{1}, {written({1, 3}), piece})}));
  for (const Precision precision : {Precision::float32, Precision::float16})
    EXPECT_EQ(faults(net, options_for(precision)), "");
}

}  // namespace
}  // namespace plait::test
