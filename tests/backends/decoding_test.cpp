// The layers of a language model on every back end, against the reference kernels.
#include <gtest/gtest.h>

#include "candidates.h"
#include "support/packed_layer.h"
#include "support/seeds.h"

namespace plait::test {
namespace {

TEST(PackedProducts, AgreeWithReference) {
  // Each encoding is a program of its own on a GPU, which takes long to compile.
  constexpr uint64_t kSeedsOnDevices = 10;
  for_each_seed(300, [](uint64_t seed) {
    const PackedLayer layer(seed);
    for (const auto& [name, options, opened] : candidates()) {
      const bool is_on_host = options.backends[0] == "cpu" || options.backends[0] == "reference";
      if (!is_on_host && seed >= kSeedsOnDevices && std::getenv("PLAIT_TEST_CASES") == nullptr)
        continue;
      EXPECT_EQ(layer.faults(options, opened), "") << name << ", PLAIT_TEST_SEED=" << seed;
    }
  });
}

// New tokens are rotated, appended to two caches, and attend over them.
Net random_cached_attention(uint64_t seed) {
  Random random(seed);
  Net net;
  const auto reals = [&](const Shape& shape, DType dtype = DType::f32) {
    // Multiples of 1/16, so that a rotated key is the same float16 however it is computed.
    return net.input(generate(shape, {dtype}, [&](int64_t /*index*/) {
      return static_cast<double>(random.between(-16, 16)) / 16;
    }));
  };
  const bool is_long = seed % 10 == 0;
  const int64_t batch = is_long ? 1 : random.between(1, 2);
  const int64_t heads = random.between(1, 2);
  const int64_t group = random.pick({1, 2, 3, 4, 7});
  const int64_t tokens = is_long ? random.pick({1, 37}) : random.pick({1, 1, 2, 3, 4, 9});
  const int64_t depth = is_long ? 6 : random.pick({2, 8, 18, 32, 64});
  const int64_t past =
      is_long ? random.between(100, tokens == 1 ? 2300 : 200) : random.between(0, 110);
  const bool grows = random.percent(30);
  const DType dtype = random.pick({DType::f16, DType::f16, DType::f32});
  const TensorId starts =
      net.input(generate({batch, 1}, {DType::i32}, [&](int64_t i) { return past / (i + 1); }));
  const Shape angles{batch, tokens, 1, random.between(1, depth / 2)};
  const TensorId cosines = reals(angles);
  const TensorId sines = reals(angles);
  const auto maybe_rotated = [&](TensorId x) {
    return random.percent(70) ? net.add(Rotary{seed % 2 == 0}, {x, cosines, sines}) : x;
  };
  const auto cached = [&](TensorId rows) {
    std::vector inputs{
        reals({batch, heads, grows ? past : past + tokens + 3, net[rows].shape[3]}, dtype), rows,
        starts};
    if (grows) inputs.push_back(net.integers({static_cast<double>(past + tokens + 1)}));
    const TensorId cache = net.add(Append{}, inputs);
    net.output(cache);
    return cache;
  };
  const auto heads_first = [&](TensorId x) {
    return net.add(Transpose{}, {x, net.integers({0, 2, 1, 3})});
  };
  const TensorId queries = heads_first(maybe_rotated(reals({batch, tokens, heads * group, depth})));
  const TensorId keys = cached(maybe_rotated(reals({batch, tokens, heads, depth})));
  const TensorId values =
      cached(reals({batch, tokens, heads, random.pick<int64_t>({depth, 5, 40})}));
  Attention op{.cap = random.pick({0.0F, 0.0F, 2.0F}), .ahead = 0, .groups_heads = true};
  if (random.percent(30)) op.back = static_cast<int32_t>(random.between(0, 80));
  if (random.percent(20)) op.scale = 1.5F;
  net.output(heads_first(net.add(op, {queries, keys, values, kAbsent, starts})));
  return net;
}

TEST(CachedAttention, AgreesWithReference) {
  for_each_seed(100, [](uint64_t seed) {
    check(random_cached_attention(seed), DType::f32, seed, {Options{}.planner});
  });
}

}  // namespace
}  // namespace plait::test
