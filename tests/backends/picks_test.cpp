// What random cases cannot show of the operations that pick elements. `reference` and `cpu` share
// their TopK, so here it meets a plain sort.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "candidates.h"
#include "support/errors.h"
#include "support/random.h"
#include "support/run.h"
#include "support/seeds.h"

namespace plait::test {
namespace {

Values indices_by_sorting(const TopK& op, const Values& row, int64_t k) {
  const auto is_above = [](double a, double b) { return std::isnan(a) ? !std::isnan(b) : a > b; };
  std::vector<size_t> order(row.size());
  std::iota(order.begin(), order.end(), 0);
  if (op.later_first) std::ranges::reverse(order);
  std::ranges::stable_sort(order, [&](size_t a, size_t b) {
    return op.smallest ? is_above(row[b], row[a]) : is_above(row[a], row[b]);
  });
  return {order.begin(), order.begin() + k};
}

// Rising, falling or neither; with many ties or few; and with the type's extremes.
Tensor row_to_rank(Random& random, DType dtype) {
  const double most = is_float(dtype) ? INFINITY : std::min<double>(range_of(dtype).max, 0x1p62);
  const double least = is_float(dtype) ? -most : static_cast<double>(range_of(dtype).min);
  const double slope = random.pick({0.0, 0.0, 0.1, -0.1});
  const double spread = random.pick({0, 2, 100, 100'000});
  const int percent_special = random.pick({0, 1, 50});
  return generate({random.between(1, random.pick({20, 3000}))}, {dtype}, [&](int64_t i) {
    if (random.percent(percent_special))
      return is_float(dtype) ? random.pick<double>({least, most, NAN, -NAN, 0.0, -0.0, 1e-45})
                             : random.pick({least, most});
    const double value = static_cast<double>(i) * slope + random.real(-spread, spread);
    return std::clamp(std::round(value), least, most);
  });
}

TEST(TopK, AgreesWithAStableSort) {
  using enum DType;
  for_each_seed(600, [](uint64_t seed) {
    Random random(seed);
    const Tensor row = row_to_rank(random, random.pick({f32, f32, f32, i8, u8, i16, i32, i64}));
    const int64_t k = std::min(row.elements(), random.between(1, random.pick({3, 70, 3000})));
    const TopK op{random.percent(30), random.percent(50)};
    Net net;
    const std::vector top =
        net.add_many(op, {net.input(row), net.integers({static_cast<double>(k)})},
                     {{row.dtype}, {random.pick({i16, i32, i64})}});
    const Values values = values_of(row);
    const Values expected = indices_by_sorting(op, values, k);
    const auto value = [&](int64_t i) { return values[static_cast<size_t>(expected[i])]; };
    EXPECT_EQ(values_of(net[top[1]]), expected) << "PLAIT_TEST_SEED=" << seed;
    EXPECT_EQ(difference(net[top[0]], generate({k}, {row.dtype}, value)), "");
  });
}

// The indices are long enough for the threads to share, and two of them are out of range.
void expect_the_first_bad_index(const Attributes& op, const Shape& index_shape, bool has_updates) {
  const auto zero = [](int64_t /*index*/) { return 0; };
  Net net;
  std::vector operands{net.input(pattern({300, 100})),
                       net.input(generate(index_shape, {DType::i64}, zero))};
  if (has_updates) operands.push_back(net.input(pattern({300, 100})));
  net.output(net.add(op, operands));
  for (const double bad : {300.0, -301.0, 0x1p32, -0x1p63}) {
    const Tensor spoilt = generate(index_shape, {DType::i64}, [&](int64_t i) {
      return i == 12'345 ? bad : i == 29'999 ? 999 : 0;
    });
    for (const Candidate& candidate : candidates()) {
      Session session(compile(net.model(), candidate.options, candidate.opened));
      for (size_t i = 0; i < operands.size(); ++i) {
        const Tensor& value = i == 1 ? spoilt : net[operands[i]];
        session.bind_input(i, value.constant.data(), value.bytes());
      }
      EXPECT_ERROR(session.run(), format("): index {} is out of range", static_cast<int64_t>(bad)));
    }
  }
}

TEST(AnIndexOutOfRange, FailsTheRunAndIsNamed) {
  expect_the_first_bad_index(GatherElements{1}, {300, 100}, false);
  expect_the_first_bad_index(ScatterInto{.axis = 1}, {300, 100}, true);
  expect_the_first_bad_index(ScatterInto{.by_tuples = true}, {300, 100, 2}, true);
}

// The product kernel needs at least one slice, so these are left to another back end.
TEST(AVolumeWindow, MayMeetOnlyPadding) {
  for (const WindowAxis& depth : {WindowAxis{1, 1, 3, 0}, {1, 1, 0, 3}, {1, 4, 3, 3}}) {
    Net net;
    net.output(net.add(Conv3D{{{depth}}},
                       {net.input(pattern({1, 2, 3, 3, 2})), net.constant(pattern({2, 2, 2, 2, 3})),
                        net.constant(pattern({3}))}));
    for (const Candidate& candidate : candidates())
      EXPECT_EQ(candidate.faults_in(net), "") << candidate.name;
  }
}

}  // namespace
}  // namespace plait::test
