// Regions, detections and keys, against values worked out on paper.
#include <gtest/gtest.h>

#include <cmath>

#include "support/errors.h"
#include "support/run.h"

namespace plait::test {
namespace {

using Results = std::vector<Values>;

const Encoding kReals{DType::f32};
const Encoding kWhole{DType::i32};

// The results of the kernel, which the whole runtime must reproduce.
Results outcome(const Attributes& attributes, const std::vector<Tensor>& inputs,
                const std::vector<Encoding>& encodings = {kReals}) {
  Net net;
  std::vector<TensorId> ids;
  ids.reserve(inputs.size());
  for (const Tensor& input : inputs) ids.push_back(net.input(input));
  Results results;
  for (const TensorId id : net.add_many(attributes, ids, encodings)) {
    net.output(id);
    results.push_back(values_of(net[id]));
  }
  EXPECT_EQ(faults(net), "");
  return results;
}

void expect_close(const Values& actual, const Values& expected) {
  EXPECT_EQ(difference(array({std::ssize(actual)}, actual), array({std::ssize(expected)}, expected),
                       1e-5),
            "");
}

Tensor whole(const Values& values) { return array({std::ssize(values)}, values, kWhole); }
Tensor corners(const Values& values) { return array({std::ssize(values) / 4, 4}, values); }

// Two images of 4 by 6 cells: 1000 * image + 10 * y + x, and in a second channel its negative.
Tensor ramps() {
  const Shape shape{2, 4, 6, 2};
  return generate(shape, kReals, [&](int64_t i) {
    const Coordinates at = position_of(i, shape);
    return static_cast<double>((1000 * at[0] + 10 * at[1] + at[2]) * (1 - 2 * at[3]));
  });
}

TEST(PoolRegions, TheMeanOfARampIsItsValueAtTheCentreOfEachBin) {
  for (const int32_t samples : {0, 1, 3}) {
    const PoolRegions op{.width = 2, .stride = {4, 2}, .samples_y = samples, .samples_x = samples};
    // In cells, from (1, 0.5) to (5, 2.5).
    expect_close(outcome(op, {ramps(), corners({2, 2, 10, 10}), whole({1})})[0],
                 {1017, -1017, 1019, -1019});
  }
}

TEST(PoolRegions, APointGrowsToACellAndTheLastCellGoesOn) {
  EXPECT_EQ(outcome(PoolRegions{}, {ramps(), corners({1, 1, 1, 1, 6, 4, 6, 4}), whole({0, 0})})[0],
            (Values{16.5, -16.5, 35, -35}));
}

TEST(PoolRegions, TheMaximumIsOverWholeCellsAndZeroForNone) {
  const PoolRegions op{.kind = PoolRegions::Kind::maximum, .width = 2};
  // Columns 1 to 3, of which both bins touch the middle one, and rows 0 to 2.
  EXPECT_EQ(outcome(op, {ramps(), corners({0.6, 0.4, 3.4, 1.5, 6, 4, 6, 4}), whole({0, 1})})[0],
            (Values{22, -1, 23, -2, 0, 0, 0, 0}));
}

TEST(PoolRegions, RefusesWhatLiesOutside) {
  const auto pool = [](const Values& box, const Values& images, const PoolRegions& op = {}) {
    outcome(op, {ramps(), corners(box), whole(images)});
  };
  EXPECT_ERROR(pool({0, 0, 1, 1}, {2}), "is in image 2, but there are 2");
  EXPECT_ERROR(pool({0, 0, 1, 1}, {-1}), "is in image -1");
  EXPECT_ERROR(pool({0, 0, 1, 1}, {0, 0}), "the image indices are [2]; expected [1]");
  EXPECT_ERROR(pool({2, 0, 1, 1}, {0}), "inside out");
  EXPECT_ERROR(pool({NAN, 0, 1, 1}, {0}), "inside out");
  EXPECT_ERROR(pool({-1, 0, 1, 1}, {0}), "beyond the feature map");
  EXPECT_ERROR(pool({0, 0, 1, INFINITY}, {0}), "beyond the feature map");
  EXPECT_ERROR(pool({0, 0, 1, 1}, {0}, {.height = 0}), "0 by 1 bins");
  EXPECT_ERROR(pool({0, 0, 1, 1}, {0}, {.stride = {0, 1}}), "pixels to a cell");
  EXPECT_ERROR(pool({0, 0, 1, 1}, {0}, {.samples_x = INT32_MAX}), "at most 1024");
}

TEST(MoveBoxes, ShiftsScalesAndClipsToItsOwnImage) {
  const Tensor deltas = array({1, 8}, {0.5, -0.25, 0, 0, 0, 0, std::log(3), std::log(3)});
  const Tensor sizes = array({2, 2}, {1, 1, 15, 100});
  const Tensor box = corners({2, 4, 6, 12});
  expect_close(outcome(MoveBoxes{}, {box, deltas, whole({1}), sizes})[0],
               {4, 2, 8, 10, 0, 0, 10, 15});
  EXPECT_ERROR(outcome(MoveBoxes{}, {box, deltas, whole({2}), sizes}), "is in image 2");
  EXPECT_ERROR(outcome(MoveBoxes{}, {box, pattern({1, 6}), whole({0}), sizes}), "classes * 4");
}

// Three boxes with a class besides the background. The first two overlap by a half.
Results kept(const KeepBoxes& op, const Values& images = {0, 0, 0}) {
  const Tensor boxes = array({3, 8}, {0, 0, 0, 0, 0, 0, 4, 4,  //
                                      0, 0, 0, 0, 0, 0, 4, 2,  //
                                      0, 0, 0, 0, 8, 8, 9, 9});
  return outcome(op, {array({3, 2}, {1, 0.75, 1, 1, 1, 0.25}), boxes, whole(images)},
                 {kReals, kReals, kWhole, kWhole, kWhole});
}

TEST(KeepBoxes, APickHidesOrWeakensWhatItOverlaps) {
  using enum KeepBoxes::Decay;
  EXPECT_EQ(
      kept({.least_score = 0.1F, .overlap = 0.5F}),
      (Results{{1, 0.25, 0}, {0, 0, 4, 2, 8, 8, 9, 9, 0, 0, 0, 0}, {1, 1, 0}, {0, 0, 0}, {2}}));
  EXPECT_EQ(kept({.least_score = 0.1F, .overlap = 0.6F})[0], (Values{1, 0.75, 0.25}));
  EXPECT_EQ(kept({.decay = linear, .overlap = 0.5F})[0], (Values{1, 0.375, 0.25}));
  expect_close(kept({.decay = gaussian, .sigma = 0.125F})[0], {1, 0.25, 0.75 * std::exp(-2)});
  EXPECT_ERROR(kept({.decay = gaussian, .sigma = 0}), "sigma is 0");
}

TEST(KeepBoxes, ImagesHaveALimitEachAndDoNotCompete) {
  const Results results = kept({.least_score = 0.1F, .most_per_image = 1}, {3, 5, 5});
  EXPECT_EQ(results[0], (Values{0.75, 1, 0}));
  EXPECT_EQ(results[3], (Values{3, 5, 0}));
  EXPECT_EQ(kept({.entry_score = 1})[4], Values{0});
}

TEST(KeepBoxes, TakesNoBoxesButNotTooFew) {
  const std::vector encodings = {kReals, kReals, kWhole, kWhole, kWhole};
  EXPECT_EQ(outcome(KeepBoxes{}, {pattern({0, 2}), pattern({0, 8}), whole({})}, encodings),
            (Results{{}, {}, {}, {}, {0}}));
  EXPECT_ERROR(outcome(KeepBoxes{}, {pattern({1, 2}), pattern({1, 4}), whole({0})}, encodings),
               "the boxes are [1, 4]; expected [1, 8]");
}

// One anchor, 4 pixels wide, on three cells that are 2 apart. The image cuts the last one short.
Results proposed(ProposeBoxes op, const Shape& deltas = {1, 1, 3, 4}) {
  op.stride.x = 2;
  return outcome(op,
                 {array({1, 1, 3, 1}, {1, 3, 2}), array(deltas, Values(product(deltas))),
                  corners({0, 0, 4, 4}), array({1, 2}, {4, 7})},
                 {kReals, kReals, kWhole, kWhole});
}

TEST(ProposeBoxes, PlacesClipsFiltersAndSuppresses) {
  EXPECT_EQ(proposed({.overlap = 1}),
            (Results{{3, 2, 1}, {2, 0, 6, 4, 4, 0, 7, 4, 0, 0, 4, 4}, {0, 0, 0}, {3}}));
  EXPECT_EQ(proposed({.overlap = 0.35F})[0], (Values{3, 1, 0}));  // overlaps of 2/5 and 1/3
  EXPECT_EQ(proposed({.overlap = 1, .least_size = 3})[0], (Values{3, 1, 0}));
  EXPECT_EQ(proposed({.most_candidates = 2, .overlap = 0.35F})[0], (Values{3, 0}));
  EXPECT_EQ(proposed({.most_proposals = 2, .overlap = 0.35F})[0], (Values{3, 1}));
  EXPECT_ERROR(proposed({}, {1, 1, 2, 4}), "the deltas are [1, 1, 2, 4]");
}

TEST(FindKeypoints, FindsTheTopOfAQuadraticBetweenCells) {
  const Shape shape{1, 4, 4, 2};
  const Tensor maps = generate(shape, kReals, [&](int64_t i) {
    const Coordinates at = position_of(i, shape);
    const double y = static_cast<double>(at[1]) - 1.25;
    const double x = static_cast<double>(at[2]) - 1.75;
    return at[3] == 0 ? 9 - 2 * y * y - x * x + x * y / 2 : 5;
  });
  const Tensor box = corners({10, 20, 18, 36});
  const Results results = outcome(FindKeypoints{}, {maps, box}, {kReals, kReals});
  expect_close(results[0], {9, 5});
  expect_close(results[1], {14.5, 27, 11, 22});  // a flat map gives its first cell
  for (const Shape& bad : {Shape{1, 1, 1, 1}, Shape{1, 2, 3, 1}}) {
    EXPECT_ERROR(outcome(FindKeypoints{}, {pattern(bad), box}, {kReals, kReals}), "squares");
  }
}

TEST(Detect, PacksEachImageOfABatchAndLetsTiesLose) {
  const Detect op{.classes = Detect::kAllButBackground,
                  .most_detections = 1,
                  .classes_per_detection = 3,
                  .least_score = 0.5F,
                  .ties_lose = true,
                  .packed = true,
                  .first_label = 1};
  const Results results =
      outcome(op,
              {array({2, 1, 4}, Values(8)), array({2, 1, 3}, {1, 0.5, 0, 1, 0.25, 0.75}),
               corners({1, 2, 2, 2})},
              {kReals, kReals, kReals, kReals});
  EXPECT_EQ(results[1], (Values{0, 0, 0, 2, 1, 0}));
  EXPECT_EQ(results[2], (Values{0, 0, 0, 0.75, 0.25, 0}));
  EXPECT_EQ(results[3], (Values{0, 2}));
}

TEST(TopK, CanPutTheLaterOfEqualsFirst) {
  EXPECT_EQ(
      outcome(TopK{.later_first = true}, {array({4}, {5, 7, 5, 7}), whole({3})}, {kReals, kWhole}),
      (Results{{7, 7, 5}, {3, 1, 2}}));
}

TEST(LookUp, GivesZerosForAMiss) {
  const auto look_up = [](const Values& keys) {
    return outcome(LookUp{}, {whole({7, 0, -3, 9}), whole(keys), array({2, 2}, {1, 2, 3, 4})},
                   {kReals, {DType::u8}});
  };
  EXPECT_EQ(look_up({-3, 7}), (Results{{3, 4, 0, 0, 1, 2, 0, 0}, {1, 0, 1, 0}}));
  EXPECT_ERROR(look_up({7, -3}), "do not ascend");
  EXPECT_ERROR(look_up({1, 2, 3}), "there are 3 keys");
}

TEST(LookUp, QuantizedRowsAndHitsKeepTheirBytes) {
  const Encoding rows = uint8(0.5F, 100);
  EXPECT_EQ(
      outcome(LookUp{}, {whole({1, 2}), whole({2}), array({1}, {200}, rows)}, {rows, uint8(1)}),
      (Results{{0, 200}, {0, 1}}));
}

// The bits themselves are compared with LiteRT's.
TEST(HashProjection, WordsAndBucketsAreMadeOfTheBits) {
  using enum HashProjection::Kind;
  const auto project = [](HashProjection::Kind kind, const std::vector<Tensor>& inputs) {
    return outcome(HashProjection{kind}, inputs, {kWhole})[0];
  };
  const std::vector inputs = {array({2, 3}, {1, 2, 3, 4, 5, 6}), pattern({3, 2}, kWhole)};
  const Values bit = project(bits, inputs);
  const double first = 4 * bit[0] + 2 * bit[1] + bit[2];
  const double second = 4 * bit[3] + 2 * bit[4] + bit[5];
  EXPECT_GT(first + second, 0);
  EXPECT_EQ(project(words, inputs), (Values{first, second}));
  EXPECT_EQ(project(buckets, inputs), (Values{first, 8 + second}));
  EXPECT_ERROR(project(bits, {pattern({1, 33}), inputs[1]}), "at most 32 bits");
  EXPECT_ERROR(project(bits, {inputs[0], inputs[1], pattern({2})}), "expected 3");
}

TEST(Convert, TakesUnsigned16BitSteps) {
  const Encoding eighths{DType::u16, {{0.125F}, {0}}};
  EXPECT_EQ(outcome(Convert{}, {array({2}, {4, 65535}, eighths)})[0], (Values{0.5, 8191.875}));
  EXPECT_EQ(outcome(Convert{}, {array({3}, {-1, 5000, 9000})}, {eighths})[0],
            (Values{0, 40000, 65535}));
}

}  // namespace
}  // namespace plait::test
