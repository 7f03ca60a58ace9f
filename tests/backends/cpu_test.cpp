// The special drivers of the cpu back end: that they are chosen, and that they are right.
#include <gtest/gtest.h>

#include <set>

#include "backends/cpu/cpu.h"
#include "candidates.h"
#include "support/listing.h"
#include "support/run.h"
#include "support/seeds.h"

namespace plait::test {
namespace {

bool has_kernel(const Net& net, const Options& options, std::string_view name) {
  const auto program = compile(net.model(), options);
  return std::ranges::any_of(program->declared_plan()->steps, [&](const auto& step) {
    return step.info().kernel.starts_with(name);
  });
}

// The others are near misses, which the rewrite has to leave alone.
TEST(RandomAttention, IsFusedHalfOfTheTime) {
  int fused = 0;
  for (uint64_t seed = 1; seed < 50; ++seed) {
    fused += has_kernel(random_attention(seed), {.threads = 1}, "attention") ? 1 : 0;
  }
  EXPECT_NEAR(fused, 25, 8);
}

TEST(RandomElementRuns, AreOftenOneLongStep) {
  std::set<bool> after_product;
  for (uint64_t seed = 0; seed < 50; ++seed) {
    const auto plan = compile(random_element_run(seed).model(), {.threads = 1})->declared_plan();
    for (const PlannedStep& step : plan->steps) {
      if (step.info().operations.size() < 4) continue;
      after_product.insert(!step.info().kernel.starts_with("element-wise run"));
    }
  }
  EXPECT_EQ(after_product.size(), 2);
}

// Otherwise the random blocks would prove little.
TEST(RandomBlocks, FormChainsOfEveryKind) {
  for (const char* kernel : {"product + depthwise + product", "convolution + depthwise + product",
                             "product + depthwise float32", "depthwise + product"}) {
    for (const int threads : {1, 3}) {
      int chains = 0;
      for (uint64_t seed = 0; seed < 500 && chains < 2; ++seed) {
        chains += has_kernel(random_blocks(DType::f32, seed), {.threads = threads}, kernel) ? 1 : 0;
      }
      EXPECT_EQ(chains, 2) << kernel << " on " << threads << " threads";
    }
  }
}

TEST(NarrowGroups, AreSpreadUnlessARowIsLongOrMostlySkipped) {
  const auto is_spread = [](int64_t width, int32_t stride) {
    Net net;
    net.output(net.add(Conv{{{}, {stride}}}, {net.input(pattern({1, 1, width, 64})),
                                              net.constant(pattern({64, 1, 3, 2}))}));
    return has_kernel(net, {.threads = 1}, "spread depthwise");
  };
  EXPECT_TRUE(is_spread(100, 1));
  EXPECT_FALSE(is_spread(4000, 1));
  EXPECT_FALSE(is_spread(100, 16));
}

// Otherwise the subjects with small weights would prove little.
TEST(SmallWeights, AreSummedInRunsWithAvx2) {
  if (std::ranges::count(cpu::instruction_sets(), "avx2") == 0) GTEST_SKIP() << "needs AVX2";
  const auto is_in_runs = [](double first, double weight, size_t scales = 1) {
    const Encoding encoding{DType::i8,
                            {std::vector<float>(scales, 1), std::vector<int32_t>(scales)}};
    const Tensor weights =
        generate({32, 128}, encoding, [&](int64_t i) { return i % 128 == 0 ? first : weight; });
    Net net;
    net.output(
        net.add(FullyConnected{}, {net.input(pattern({8, 128}, int8(1))), net.constant(weights)}));
    return has_kernel(net, {.backend_options = {{"instruction-set", "avx2"}}}, "product in runs");
  };
  EXPECT_TRUE(is_in_runs(127, -3));
  EXPECT_FALSE(is_in_runs(127, 100));
  EXPECT_FALSE(is_in_runs(127, 14, 32));
  EXPECT_TRUE(is_in_runs(-64, 14, 32));
}

// Large enough for panels to go abreast. The first channels are as heavy as weights can be.
TEST(SmallWeights, GiveALoneRowItsExactSums) {
  for_each_seed(6, [&](uint64_t seed) {
    Random random(seed);
    const int64_t depth = random.between(300, 700);
    const int64_t channels = random.between(340, 420);
    const Tensor weights = generate({channels, depth}, int8(1), [&](int64_t i) -> double {
      if (i < 2 * depth) return i < depth ? -128 : 127;
      return static_cast<double>(random.between(-8, 8));
    });
    const Tensor x = generate({1, depth}, int8(1, 3), [&](int64_t i) -> double {
      return i < 40 ? 127 : static_cast<double>(random.between(-128, 127));
    });
    Net net;
    const std::vector operands{net.input(x), net.constant(weights)};
    for (const float scale : {128.0F, 16384.0F}) {
      net.output(net.add(FullyConnected{}, operands, int8(scale)));
    }
    for (const int threads : {1, 2}) {
      for (const std::string& set : cpu::instruction_sets()) {
        EXPECT_EQ(faults(net, {.threads = threads, .backend_options = {{"instruction-set", set}}}),
                  "")
            << set << ", PLAIT_TEST_SEED=" << seed;
      }
    }
  });
}

TEST(RandomIntegerWinograd, IsChosenAndAgreesWithReference) {
  int chosen = 0;
  for_each_seed(12, [&](uint64_t seed) {
    const Net net = random_integer_winograd(seed);
    check(net, DType::i8, seed, {Options{}.planner});
    chosen +=
        has_kernel(net, {.backend_options = {{"instruction-set", "baseline"}}}, "winograd") ? 1 : 0;
  });
  EXPECT_GT(chosen, 0);
}

// Packing widens them with vectors, and apart from Half.
TEST(HalfWeights, KeepEveryValue) {
  constexpr int64_t kHalves = 1 << 16;
  const Tensor weights = generate({kHalves, 1}, {DType::f16}, [](int64_t bits) {
    const float value = std::bit_cast<Half>(static_cast<uint16_t>(bits));
    return std::isnan(value) ? 0 : value;
  });
  Net net;
  net.output(net.add(FullyConnected{}, {net.input(array({1, 1}, {1})), net.constant(weights)}));
  Session session(compile(net.model(), {.threads = 1}));
  EXPECT_TRUE(values_of(run(session, net)[0]) == values_of(weights));
}

// Each upper half of a float, over the lower halves that decide how either type rounds.
TEST(FloatWidths, AreConvertedAsReferenceDoesBitForBit) {
  constexpr uint32_t kLows[] = {0,      1,      0xfff,  0x1000, 0x1001,
                                0x3000, 0x7fff, 0x8000, 0x8001, 0xf000};
  std::vector<uint32_t> bits{0};  // an odd count
  for (uint32_t high = 0; high < 1 << 16; ++high) {
    for (const uint32_t low : kLows) bits.push_back(high << 16 | low);
  }
  const Tensor floats{.shape = {std::ssize(bits)},
                      .constant = SharedBytes::copy_of(bits.data(), bits.size() * sizeof(float))};
  for (const DType dtype : {DType::f16, DType::bf16}) {
    Net net;
    net.output(net.add(Cast{}, {net.input(floats)}, Encoding{dtype}));
    net.output(net.add(Convert{}, {net.outputs()[0]}, Encoding{}));
    Session session(compile(net.model(), {.threads = 1}));
    const std::vector<Tensor> results = run(session, net);
    for (size_t i = 0; i < results.size(); ++i) {
      EXPECT_TRUE(results[i].constant.text() == net[net.outputs()[i]].constant.text()) << i;
    }
  }
}

class RandomWinograd : public testing::TestWithParam<WinogradSubject> {};

TEST_P(RandomWinograd, IsChosenAndAgreesWithReference) {
  for_each_seed(12, [](uint64_t seed) {
    const Net net = random_winograd(GetParam(), seed);
    for (const auto& [name, options, opened] : candidates()) {
      if (!name.starts_with("cpu")) continue;
      EXPECT_TRUE(has_kernel(net, options, GetParam().kernel)) << name << ", seed " << seed;
      EXPECT_EQ(faults(net, options), "") << name << ", seed " << seed << "\n"
                                          << listing(net.model().main());
    }
  });
}

TEST_P(RandomWinograd, CanBeTurnedOff) {
  Options options{.threads = 1};
  set_option(options, "winograd", "off");
  EXPECT_FALSE(has_kernel(random_winograd(GetParam(), 0), options, "winograd"));
}

INSTANTIATE_TEST_SUITE_P(, RandomWinograd, testing::ValuesIn(winograd_subjects()));

TEST(ASerialStep, TakesScratchForOneThread) {
  const WindowAxis dilated{.dilation = 100};
  const auto same = [](WindowAxis axis) { return Conv{{axis, axis, /*same=*/true}}; };
  Net net;
  net.output(net.add(same(dilated),
                     {net.input(pattern({1, 2, 2, 8})), net.constant(pattern({8, 3, 3, 8}))}));
  net.output(net.add(same({}),
                     {net.input(pattern({1, 32, 32, 3})), net.constant(pattern({16, 3, 3, 3}))}));
  const auto arena = [&](int threads) {
    return compile(net.model(), {.threads = threads})->declared_plan()->arena_bytes;
  };
  EXPECT_LT(arena(16), 2 * arena(1));
  EXPECT_EQ(faults(net, {.threads = 16}), "");
}

}  // namespace
}  // namespace plait::test
