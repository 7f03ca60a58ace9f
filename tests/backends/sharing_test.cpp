// How the cpu back end shares its steps among many threads, which the conformance suite's three
// seldom make it do.
#include <gtest/gtest.h>

#include "backends/cpu/drivers/tiling.h"
#include "backends/cpu/instruction_sets.h"
#include "support/listing.h"
#include "support/random.h"
#include "support/random_nets.h"
#include "support/run.h"
#include "support/seeds.h"

namespace plait::test {
namespace {

using cpu::Blocking;
using cpu::Tiling;
using cpu::WeightLayout;

const cpu::ProductKernels& float_kernels() {
  static const auto kSets = cpu::usable_instruction_sets();
  return kSets.front().products(DType::f32, 1024);
}

ConvGeometry square_filter(int64_t batch, int64_t rows, int64_t width, int64_t size, int64_t inputs,
                           int64_t outputs) {
  const auto axis = [&](int64_t length) {
    return SlidingAxis{length, length, size, 1, 1, size / 2};
  };
  return cpu::flattened({batch, axis(rows), axis(width), inputs, outputs, 1, {}});
}

// How often each panel meets each pixel.
std::vector<int> visits(const WeightLayout& layout, const Tiling& tiling) {
  const ConvGeometry& conv = layout.conv();
  std::vector<int> counts(conv.output_pixels() * layout.panels().size());
  Crew alone;
  tiling.run(alone, [&](const Tiling::Piece& piece, int /*thread*/) {
    ASSERT_LE(piece.rows, tiling.band_rows());
    ASSERT_LE(piece.first_row + piece.rows, conv.height.output);
    ASSERT_LE(piece.end, piece.rows * conv.width.output);
    ASSERT_FALSE(piece.panels.empty());
    const int64_t first = (piece.image * conv.height.output + piece.first_row) * conv.width.output;
    for (const cpu::Panel& panel : piece.panels) {
      const int64_t start = (&panel - layout.panels().data()) * conv.output_pixels() + first;
      for (int64_t pixel = piece.begin; pixel < piece.end; ++pixel) ++counts.at(start + pixel);
    }
  });
  return counts;
}

TEST(Tiling, CoversEachOutputOnceInBandsThatFit) {
  for_each_seed(1000, [](uint64_t seed) {
    Random random(seed);
    const auto length = [&] { return random.between(1, random.pick({1, 8, 40})); };
    const auto channels = [&] { return random.between(1, random.pick({16, 200, 1200})); };
    const int64_t shape[] = {random.pick({1, 1, 2, 5}), length(),   length(),
                             random.pick({1, 3}),       channels(), channels()};
    const auto threads = static_cast<int>(random.between(1, random.pick({4, 64})));
    const Tensor weights{};
    const WeightLayout layout = cpu::layout_for_threads(
        Blocking::none(square_filter(shape[0], shape[1], shape[2], shape[3], shape[4], shape[5])),
        weights, float_kernels(), threads);
    const std::vector<int> counts = visits(layout, Tiling(layout, threads));
    EXPECT_EQ(std::ranges::count(counts, 1), counts.size()) << "PLAIT_TEST_SEED=" << seed;
  });
}

TEST(Tiling, NarrowsLargePanelsUntilEachThreadHasOne) {
  const cpu::ProductKernels& kernels = float_kernels();
  const Tensor weights{};
  const auto panels = [&](int64_t inputs, int threads) {
    const ConvGeometry conv = square_filter(1, 7, 7, 3, inputs, 24 * kernels.lanes);
    return cpu::layout_for_threads(Blocking::none(conv), weights, kernels, threads).panels().size();
  };
  EXPECT_EQ(panels(1024, 12), 12);
  EXPECT_EQ(panels(1024, 2), panels(1024, 1));
  EXPECT_EQ(panels(8, 12), panels(8, 1));
}

void expect_no_faults(const Net& net, uint64_t seed) {
  const int threads = Random(seed).pick({4, 7, 16});
  EXPECT_EQ(faults(net, {.threads = threads}), "")
      << threads << " threads, PLAIT_TEST_SEED=" << seed << "\n"
      << listing(net.model().main());
}

TEST(ManyThreads, ComputeProductsAsTheReferenceDoes) {
  for (const OperationSubject& subject : product_subjects()) {
    for_each_seed(20,
                  [&](uint64_t seed) { expect_no_faults(random_operation(subject, seed), seed); });
  }
}

TEST(ManyThreads, ComputeChainsAsTheReferenceDoes) {
  for_each_seed(40, [](uint64_t seed) {
    expect_no_faults(random_blocks(seed % 2 == 0 ? DType::f32 : DType::i8, seed), seed);
  });
}

// Some inputs are far larger than the rest, so that their tiles take the plain sum.
TEST(ManyThreads, ShareWinogradsProductsByPoints) {
  int chosen = 0;
  for_each_seed(4, [&](uint64_t seed) {
    Random random(seed);
    const int64_t channels = random.between(120, 135);
    const Shape shape{1, random.between(19, 24), random.between(19, 24), channels};
    const Tensor image = generate(shape, {}, [&](int64_t /*index*/) {
      return random.real(-1, 1) * (seed % 2 == 1 && random.between(0, 20000) == 0 ? 1000 : 1);
    });
    Net net;
    const TensorId x = net.input(image);
    const TensorId filter = net.constant(pattern({channels, 3, 3, channels}));
    net.output(net.add(Binary{Binary::Kind::add}, {net.add(Conv{{.same = true}}, {x, filter}), x}));
    const Options options{.threads = 16};
    const auto plan = compile(net.model(), options)->declared_plan();
    chosen += plan->steps.back().info().kernel.find("by points") != std::string::npos ? 1 : 0;
    EXPECT_EQ(faults(net, options), "") << "PLAIT_TEST_SEED=" << seed;
  });
  EXPECT_GT(chosen, 0);
}

TEST(ManyThreads, ComputeWinogradsFormsAsTheReferenceDoes) {
  for (const WinogradSubject& subject : winograd_subjects()) {
    for_each_seed(3,
                  [&](uint64_t seed) { expect_no_faults(random_winograd(subject, seed), seed); });
  }
}

TEST(ManyThreads, ComputeDeepLayersAsTheReferenceDoes) {
  for_each_seed(8, [](uint64_t seed) {
    Random random(seed);
    const int64_t size = random.pick({1, 3});
    const int64_t inputs = random.between(700, 900) / (size * size);
    const Shape image{1, random.between(1, 7), random.between(2, 7), inputs};
    const Shape filter{random.between(180, 300), size, size, inputs};
    Net net;
    net.output(
        net.add(Conv{{.same = true}}, {net.input(pattern(image)), net.constant(pattern(filter))}));
    expect_no_faults(net, seed);
  });
}

}  // namespace
}  // namespace plait::test
