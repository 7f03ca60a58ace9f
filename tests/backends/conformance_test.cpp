// Every back end against the reference kernels, on seeded random operations and graphs.
#include <gtest/gtest.h>

#include <set>

#include "candidates.h"
#include "support/run.h"
#include "support/seeds.h"

namespace plait::test {
namespace {

class RandomOperation : public testing::TestWithParam<OperationSubject> {};

TEST_P(RandomOperation, AgreesWithReference) {
  const DType dtype = GetParam().dtype;
  for_each_seed(dtype == DType::f32 || is_8_bit(dtype) ? 100 : 20, [&](uint64_t seed) {
    check(random_operation(GetParam(), seed), dtype, seed, {Options{}.planner},
          GetParam().on_opencl);
  });
}

INSTANTIATE_TEST_SUITE_P(, RandomOperation, testing::ValuesIn(operation_subjects()),
                         [](const auto& test) { return test.param.name; });

// What a back end refuses runs elsewhere, so one that refused everything would pass.
TEST(EveryCandidate, TakesSomeOperation) {
  const auto takes_some = [](const Candidate& candidate) {
    for (uint64_t seed = 0; seed < 100; ++seed) {
      for (const OperationSubject& subject : operation_subjects()) {
        if (candidate.runs_all_of(random_operation(subject, seed))) return true;
      }
    }
    return false;
  };
  for (const Candidate& candidate : candidates())
    EXPECT_TRUE(takes_some(candidate)) << candidate.name;
}

TEST(ABackEndThatFallsBack, IsNoticed) {
  Net net;
  net.output(net.add(Unary{Unary::Kind::abs}, {net.input(pattern({4}))}));
  Candidate candidate{"cpu", {.backends = {"cpu"}}};
  EXPECT_EQ(candidate.fallbacks_in(net), "");
  set_option(candidate.options, "place", "*=reference");
  EXPECT_NE(candidate.fallbacks_in(net), "");
}

class RandomGraph : public testing::TestWithParam<DType> {};

TEST_P(RandomGraph, AgreesWithReferenceUnderEveryPlanner) {
  for_each_seed(100, [](uint64_t seed) {
    check(random_graph(GetParam(), seed), GetParam(), seed,
          {Planner::bump, Planner::first_fit, Planner::largest_first});
  });
}

TEST_P(RandomGraph, OfMobileBlocksAgreesWithReference) {
  for_each_seed(100, [](uint64_t seed) {
    check(random_blocks(GetParam(), seed), GetParam(), seed, {Options{}.planner});
  });
}

TEST_P(RandomGraph, InNchwAgreesWithReference) {
  for_each_seed(100, [](uint64_t seed) {
    check(random_nchw_graph(GetParam(), seed), GetParam(), seed, {Options{}.planner}, false);
  });
}

INSTANTIATE_TEST_SUITE_P(, RandomGraph, testing::Values(DType::f32, DType::i8, DType::u8),
                         [](const auto& test) { return to_string(test.param); });

TEST(RandomElementRun, AgreesWithReference) {
  for_each_seed(100, [](uint64_t seed) {
    check(random_element_run(seed), DType::f32, seed, {Options{}.planner});
  });
}

TEST(RandomAttention, AgreesWithReference) {
  for_each_seed(200, [](uint64_t seed) {
    check(random_attention(seed), DType::f32, seed, {Options{}.planner}, /*on_opencl=*/false);
  });
}

// Tolerances grow with the number of terms, so random cases would not notice a drift.
TEST(LongSums, StayAccurate) {
  for (const Shape& shape : {Shape{1, 300'001, 1}, {1, 300'001, 2}, {301, 997, 1}}) {
    const auto channel_value = [&](int64_t i) { return i % shape[2] == 0 ? 0.1 : 0.7; };
    Net net;
    net.output(
        net.add(Reduce{}, {net.input(generate(shape, {}, channel_value)), net.integers({0, 1})}));
    for (const auto& [name, options, opened] : candidates()) {
      Session session(compile(net.model(), options, opened));
      EXPECT_EQ(difference(run(session, net)[0], generate({shape[2]}, {}, channel_value), 1e-5), "")
          << name << " on " << to_string(shape);
    }
  }
}

TEST(AVastDilation, TakesLittleMemory) {
  const WindowAxis axis{.dilation = 20'000};
  Net net;
  net.output(net.add(Conv{{axis, axis, /*same=*/true}},
                     {net.input(pattern({1, 4, 4, 2})), net.constant(pattern({2, 3, 3, 2}))}));
  for (const auto& [name, options, opened] : candidates()) {
    ASSERT_LT(compile(net.model(), options, opened)->declared_plan()->arena_bytes, 1 << 20) << name;
    EXPECT_EQ(faults(net, options, opened), "") << name;
  }
}

// The suite would pass, and prove nothing, if results were mostly saturated or constant.
TEST(RandomOperations, GiveVariedQuantizedResults) {
  for (const OperationSubject& subject : operation_subjects()) {
    if (subject.dtype != DType::i8) continue;
    constexpr int kSeeds = 9;  // the small ones
    int varied = 0;
    for (int seed = 0; seed < kSeeds; ++seed) {
      const Net net = random_operation(subject, seed);
      const Values values = values_of(net[net.outputs()[0]]);
      varied += std::set(values.begin(), values.end()).size() > 2 ? 1 : 0;
    }
    EXPECT_GE(varied, kSeeds / 3) << subject.name;
  }
}

}  // namespace

}  // namespace plait::test
