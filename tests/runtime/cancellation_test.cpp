// A run that is cancelled as a step starts must not see that step through.
#include <gtest/gtest.h>

#include "backends/cpu/cpu.h"
#include "backends/cpu/drivers/split.h"
#include "backends/reference/reference.h"
#include "support/errors.h"
#include "support/puppet.h"
#include "support/run.h"
#include "support/simulated.h"

namespace plait::test {
namespace {

// The first operand is the input, and the others are constants.
Net one_step(const Attributes& attributes, const std::vector<Shape>& shapes) {
  Net net;
  std::vector<TensorId> operands;
  for (const Shape& shape : shapes) {
    operands.push_back(operands.empty() ? net.input(pattern(shape)) : net.constant(pattern(shape)));
  }
  net.output(net.add(attributes, operands));
  return net;
}

void expect_to_stop_within(const Net& net, std::shared_ptr<const Backend> backend, int threads) {
  const auto puppet = puppet_of(std::move(backend));
  const auto program = compile(net.model(), {.threads = threads}, backends_of({puppet}));
  SCOPED_TRACE(format("{} on {}", program->declared_plan()->steps.at(0).info().kernel, threads));
  Session session(program);
  const Tensor& x = net[net.inputs()[0]];
  std::vector<float> y(net[net.outputs()[0]].elements(), NAN);
  session.bind_input(0, x.constant.data(), x.bytes());
  session.bind_output(0, y.data(), y.size() * sizeof(float));

  puppet->on_step = [&](int) { session.cancel(); };
  EXPECT_ERROR(session.run(), "the run was cancelled");
  EXPECT_TRUE(std::isnan(y.back()));

  puppet->on_step = [](int) {};
  EXPECT_EQ(faults(session, net), "");
}

TEST(Cancelling, StopsWithinAStep) {
  for (const Net& net : {
           one_step(Conv{}, {{1, 30, 30, 16}, {16, 2, 2, 16}}),
           one_step(FullyConnected{}, {{40, 64}, {64, 64}}),
           one_step(BatchMatMul{}, {{3, 40, 64}, {3, 64, 64}}),
           one_step(Pool{Pool::Kind::max, 5, 5}, {{1, 30, 30, 16}}),
           one_step(Softmax{}, {{100, 300}}),
           one_step(Unary{Unary::Kind::tanh}, {{30'000}}),
       }) {
    expect_to_stop_within(net, reference::make_backend(), 1);
    for (const int threads : {1, 3}) expect_to_stop_within(net, cpu::make_backend(), threads);
  }
}

TEST(Cancelling, FindsLongWorkInShortTasksOnAnyNumberOfThreads) {
  constexpr int64_t kItems = 100'000;
  constexpr int64_t kCyclesPerItem = cpu::kMostCyclesPerTask / 10;
  for (const int threads : {1, 2, 7}) {
    const cpu::Split split(kItems, kItems * kCyclesPerItem, threads, /*most_tasks=*/1);
    EXPECT_LE(split.most_items(), 10);
  }
}

// The input repeats, so the output repeats that of a short row.
TEST(Cancelling, CutsALongRowIntoSlicesThatFitTogether) {
  constexpr int64_t kChannels = 128;
  constexpr int64_t kPeriod = 7 * kChannels;
  constexpr int64_t kWidth = 40'000;
  const Values period = values_of(pattern({kPeriod}));
  const auto row = [&](int64_t width) {
    return generate({1, 1, width, kChannels}, {}, [&](int64_t i) { return period[i % kPeriod]; });
  };
  Net net;
  net.output(
      net.add(Conv{}, {net.input(row(10)), net.constant(pattern({kChannels, 1, 4, kChannels}))}));
  const Values once = values_of(net[net.outputs()[0]]);

  Options options{.threads = 1};
  set_option(options, "winograd", "off");  // so that the sums are exact
  Session session(compile(net.model(), options));
  const Tensor x = row(kWidth);
  session.resize_input(0, x.shape);
  session.bind_input(0, x.constant.data(), x.bytes());
  session.run();
  const auto* y = reinterpret_cast<const float*>(session.output_bytes(0).data());
  for (int64_t i = 0, count = session.output(0).elements(); i < count; ++i) {
    if (y[i] != once[i % kPeriod]) FAIL() << "element " << i << " is " << y[i];
  }
}

}  // namespace
}  // namespace plait::test
