// The cpu's fast paths for what lies between products, which random graphs seldom reach.
#include <gtest/gtest.h>

#include <cmath>

#include "backends/cpu/cpu.h"
#include "support/random.h"
#include "support/run.h"
#include "support/seeds.h"
#include "support/special_values.h"

namespace plait::test {
namespace {

std::vector<Options> cpu_options() {
  std::vector<Options> all;
  for (const std::string& set : cpu::instruction_sets()) {
    all.push_back({.threads = all.empty() ? 2 : 1, .backend_options = {{"instruction-set", set}}});
  }
  return all;
}

// A net whose values come from a seed.
struct Case {
  explicit Case(uint64_t case_seed) : seed(case_seed), random(case_seed) {}

  Tensor reals(const Shape& shape) {
    return generate(shape, {}, [&](int64_t /*index*/) { return random.real(-1, 1); });
  }
  TensorId input(const Shape& shape) { return net.input(reals(shape)); }
  TensorId reshaped(TensorId x, const Shape& shape) {
    return net.add(Reshape{}, {x, net.integers(Values(shape.begin(), shape.end()))});
  }
  TensorId transposed(TensorId x, const Values& order) {
    return net.add(Transpose{}, {x, net.integers(order)});
  }

  // With special values too. Returns the kernels that ran on one thread.
  std::string check(TensorId output) {
    net.output(output);
    const std::vector<SpoiltNet> variants = SpoiltNet::variants_of(net, seed);
    for (const Options& options : cpu_options()) {
      Session session(compile(net.model(), options));
      EXPECT_EQ(faults(session, net), "") << "PLAIT_TEST_SEED=" << seed;
      for (const SpoiltNet& variant : variants) {
        EXPECT_EQ(variant.faults_in(run(session, variant.net())), "") << "PLAIT_TEST_SEED=" << seed;
      }
    }
    std::vector<std::string> kernels;
    const auto program = compile(net.model(), {.threads = 1});
    for (const PlannedStep& step : program->declared_plan()->steps) {
      kernels.push_back(step.info().kernel);
    }
    return join(kernels);
  }

  uint64_t seed;
  Random random;
  Net net;
};

TEST(Functions, AreGoodToAFewUnitsInTheLastPlace) {
  const Tensor x = generate({8001}, {}, [](int64_t i) {
    const double t = static_cast<double>(i - 4000) / 1000;
    return t * t * t;
  });
  using enum Unary::Kind;
  for (const auto& [kind, floor] :
       {std::pair{logistic, 0.0}, {swish, 0.0}, {tanh, 0.0}, {erf, 0.0}, {gelu, 2e-7}}) {
    Net net;
    const TensorId y = net.add(Unary{kind}, {net.input(x)});
    net.output(y);
    Values tolerances = values_of(net[y]);
    // Without a fused multiply-add, the error of an exponential grows with its argument.
    for (int64_t i = 0; const double argument : values_of(x)) {
      double& size = tolerances[i++];
      size = floor + std::abs(size) * (5e-7 + 6e-8 * std::abs(argument));
    }
    for (const Options& options : cpu_options()) {
      Session session(compile(net.model(), options));
      EXPECT_EQ(difference(run(session, net)[0], net[y], tolerances), "") << index_of(kind);
    }
  }
}

// Passes that are joined must keep every rounding, so the results are the very same.
TEST(FactorsAndTerms, KeepTheirOrder) {
  for_each_seed(60, [](uint64_t seed) {
    Case it(seed);
    const Shape shape{it.random.between(1, 150), it.random.between(16, 40)};
    const TensorId first = it.input(shape);
    TensorId x = first;
    for (int64_t left = it.random.between(2, 6); left > 0; --left) {
      using enum Binary::Kind;
      const Activation limits = it.random.percent(15) ? Activation{-0.25F, 0.5F} : Activation{};
      if (it.random.percent(15)) x = it.net.add(Unary{Unary::Kind::abs, limits}, {x});
      const Tensor values = it.reals(it.random.pick({Shape{}, {}, {shape[1]}, shape}));
      const TensorId other = it.random.percent(15)   ? first
                             : it.random.percent(70) ? it.net.constant(values)
                                                     : it.net.input(values);
      x = it.net.add(Binary{it.random.pick({add, add, subtract, multiply, multiply}), limits},
                     it.random.percent(70) ? std::vector{x, other} : std::vector{other, x});
    }
    it.check(x);
    for (const Options& options : cpu_options()) {
      Session session(compile(it.net.model(), options));
      EXPECT_EQ(difference(run(session, it.net)[0], it.net[x]), "") << "PLAIT_TEST_SEED=" << seed;
    }
  });
}

TEST(WideWindows, AreReducedForManyChannelsAtOnce) {
  for_each_seed(12, [](uint64_t seed) {
    Case it(seed);
    const bool is_deep = seed % 4 == 0;
    const TensorId x =
        it.input({it.random.between(1, 2), it.random.between(1, is_deep ? 2 : 20),
                  it.random.between(16, 40), it.random.between(2, 30) + (is_deep ? 250 : 0)});
    using enum Reduce::Kind;
    it.check(
        it.net.add(Reduce{it.random.pick({mean, mean, max, min})}, {x, it.net.integers({1, 2})}));
  });
}

TEST(FewPlanes, AreInterleaved) {
  for_each_seed(12, [](uint64_t seed) {
    Case it(seed);
    it.check(it.transposed(it.input({2, it.random.between(2, 5), it.random.between(1, 1500)}),
                           {0, 2, 1}));
  });
}

TEST(ANearestResize, WritesIntoAConcatenation) {
  Case it(1);
  const auto enlarged = [&](const Shape& shape) {
    return it.net.add(ResizeNearest{}, {it.input(shape), it.net.integers({6, 8})});
  };
  EXPECT_EQ(it.check(it.net.add(Concat{3}, {enlarged({2, 3, 4, 3}), enlarged({2, 2, 2, 9})})),
            "nearest resize float32, nearest resize float32");
}

TEST(ThinProducts, NeedNoPacking) {
  for_each_seed(16, [](uint64_t seed) {
    Case it(seed);
    const BatchMatMul op{.transpose_b = seed % 2 == 0};
    const int64_t rows = it.random.between(1, 8);
    const int64_t depth = it.random.between(128, 150);
    const int64_t columns = it.random.between(1, seed % 4 < 2 ? 6 : 40);
    const int64_t matrices = it.random.pick({1, 3});
    const TensorId b = it.input(op.transpose_b ? Shape{matrices, columns, depth}
                                               : Shape{matrices, depth, columns});
    EXPECT_EQ(it.check(it.net.add(op, {it.input({2, 1, rows, depth}), b})),
              "thin batched product float32");
  });
}

// Enough for several panels, for which the keys and values are made dense, and several tiles.
TEST(LongAttention, TakesAWindowAndBiasesOfEitherShape) {
  for_each_seed(3, [](uint64_t seed) {
    Case it(seed);
    const int64_t tokens = it.random.between(145, 160);
    const int64_t depth = it.random.between(3, 9);
    const auto heads = [&] { return it.transposed(it.input({tokens, 2, depth}), {1, 0, 2}); };
    Attention op{.masks = {{}, {}}};
    if (seed % 2 == 0) op.back = op.ahead = 70;
    it.check(it.net.add(op, {heads(), heads(), heads(), kAbsent, kAbsent, it.input({tokens}),
                             it.input({tokens, tokens})}));
  });
}

class PackedHeads : public testing::Test {
 protected:
  static constexpr int64_t kTokens = 27;

  // Each is [batch, heads, tokens, depth].
  std::vector<TensorId> gathered() {
    const TensorId all = it.transposed(it.reshaped(joined, {2, kTokens, 3, 2, 5}), {2, 0, 3, 1, 4});
    std::vector<TensorId> parts;
    for (const double index : {2, 0, 1}) {
      parts.push_back(
          it.net.add(Gather{}, {all, it.net.constant(array({}, {index}, {DType::i32}))}));
    }
    return parts;
  }
  std::vector<TensorId> cut() {
    std::vector<TensorId> parts =
        it.net.add_many(Cut{}, {joined, it.net.integers({-1})}, {{}, {}, {}});
    for (TensorId& part : parts)
      part = it.transposed(it.reshaped(part, {2, kTokens, 2, 5}), {0, 2, 1, 3});
    return parts;
  }

  Case it{1};
  TensorId joined = it.input({2, kTokens, 30});
};

TEST_F(PackedHeads, AreReadInPlaceThroughGathers) {
  EXPECT_EQ(it.check(it.net.add(Attention{}, gathered())), "attention float32");
}

TEST_F(PackedHeads, OrThroughACut) {
  EXPECT_EQ(it.check(it.net.add(Attention{}, cut())), "attention float32");
}

TEST_F(PackedHeads, AreCopiedIfSomethingElseNeedsOne) {
  const std::vector<TensorId> parts = gathered();
  it.net.output(parts[1]);
  EXPECT_NE(it.check(it.net.add(Attention{}, parts)).find("gather"), std::string::npos);
}

}  // namespace
}  // namespace plait::test
