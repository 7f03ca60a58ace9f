// A whole image's reduction, of which each thread takes the rows that it wrote.
#include <gtest/gtest.h>

#include <limits>

#include "support/random.h"
#include "support/run.h"
#include "support/seeds.h"

namespace plait::test {
namespace {

TEST(ReduceByRows, IsChosenAndAgreesWithReference) {
  for_each_seed(24, [](uint64_t seed) {
    Random random(seed);
    const Shape shape{1, random.between(30, 50), random.between(30, 50), random.between(60, 90)};
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const double odd = random.pick({0.0, kInfinity, -kInfinity, 1e30, kInfinity - kInfinity});
    const Tensor image = generate(shape, {}, [&](int64_t i) {
      if (i % shape[3] == 0) return 0.1;  // a flat channel
      return random.between(0, 9999) == 0 ? odd : random.real(-1, 2);
    });
    using enum Reduce::Kind;
    Net net;
    net.output(net.add(Reduce{random.pick({mean, sum, max, min})},
                       {net.input(image), net.integers({1, 2})}));
    const Options options{.threads = random.pick({2, 3, 16})};
    const auto plan = compile(net.model(), options)->declared_plan();
    EXPECT_TRUE(plan->steps.back().info().kernel.starts_with("reduce by rows")) << seed;
    EXPECT_EQ(faults(net, options), "") << "PLAIT_TEST_SEED=" << seed;
  });
}

}  // namespace
}  // namespace plait::test
