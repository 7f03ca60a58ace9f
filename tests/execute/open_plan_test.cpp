// One Session at ever new lengths, where an OpenPlan takes over from the exact ones.
#include <set>

#include "backends/cpu/cpu.h"
#include "support/errors.h"
#include "support/listing.h"
#include "support/opencl.h"
#include "support/random.h"
#include "support/random_nets.h"
#include "support/run.h"
#include "support/seeds.h"
#include "support/simulated.h"
#include "support/special_values.h"

namespace plait::test {
namespace {

// Keeps every Plan that has run, so that no two can have one address.
struct PlanCounter final : Observer {
  std::set<std::shared_ptr<const Plan>> plans;
  bool was_open = false;

  void plan_starts(const Stretch& /*stretch*/, BoundPlan& bound) override {
    plans.insert(bound.shared_plan());
    was_open = bound.plan().is_open;
  }
  void step_ran(const Plan& /*plan*/, const PlannedStep& /*step*/, Clock::time_point /*start*/,
                Clock::time_point /*end*/) override {}
};

// Returns how many of the lengths an earlier Plan served.
int check_lengths(const Net& net, uint64_t seed, const Options& options, const Backends& backends) {
  Session session(compile(net.model(), options, backends));
  PlanCounter counter;
  int runs = 0;
  for (const int64_t length : {4, 5, 6, 12, 13, 9, 1, 2, 17, 0, 3, 7, 13}) {
    const std::optional<Net> other = resized(net, seed, length);
    if (!other) continue;
    EXPECT_EQ(faults(session, *other, &counter), "")
        << "PLAIT_TEST_SEED=" << seed << ", length " << length << "\n"
        << listing(other->model().main());
    ++runs;
  }
  return std::max(0, runs - static_cast<int>(counter.plans.size()));
}

Net any_net(uint64_t seed) {
  switch (seed % 5) {
    case 0: return random_graph(DType::i8, seed);
    case 1: return random_blocks(DType::f32, seed);
    case 2: return random_attention(seed);
    case 3: return random_element_run(seed);
    default: return random_graph(DType::f32, seed);
  }
}

TEST(AnOpenPlan, GivesRightResultsAtEveryLength) {
  int served = 0;
  for_each_seed(100, [&](uint64_t seed) {
    Random random(seed);
    const Options options{.threads = random.pick({1, 3}),
                          .executor = random.pick({Executor::linear, Executor::dataflow})};
    served += check_lengths(any_net(seed), seed, options, {});
  });
  EXPECT_GT(served, 20) << "the lengths hardly reach an OpenPlan";
}

TEST(AnOpenPlan, GivesRightResultsOfEveryOperation) {
  for (const OperationSubject& subject : operation_subjects()) {
    // Resizing repeats an input's elements, which would take indices out of their range.
    if (subject.dtype != DType::f32) continue;
    for (uint64_t seed = 0; seed < 3; ++seed) {
      check_lengths(random_operation(subject, seed), seed, {.threads = 2}, {});
    }
  }
}

void check_lengths_beside_cpu(const std::shared_ptr<const Backend>& other, uint64_t seed) {
  Random random(seed);
  const Net net = any_net(seed);
  const Model model = net.model();
  std::string rules;
  for (const Operation& operation : model.main().operations) {
    if (random.percent(50) || other->refusal(model.main(), operation)) continue;
    rules += format("{}={};", operation.origins[0].index, other->info().name);
  }
  Options options{.threads = 2, .rules = Rules::parse(rules), .cache_folder = ""};
  options.executor = random.pick({Executor::linear, Executor::parallel});
  check_lengths(net, seed, options, backends_of({cpu::make_backend(), other}));
}

TEST(AnOpenPlan, FollowsItsTransfers) {
  for_each_seed(40, [](uint64_t seed) {
    const Layout layout = Random(seed).pick({Layout::nhwc, Layout::nchw, Layout::own});
    check_lengths_beside_cpu(simulate({"other", layout, layout != Layout::nchw}), seed);
  });
}

TEST(AnOpenPlan, RunsOnOpencl) {
  if (!has_opencl()) GTEST_SKIP() << "this build has no opencl back end";
  for_each_seed(10,
                [](uint64_t seed) { check_lengths_beside_cpu(*opencl_backend().begin(), seed); });
}

// One token of a decoder, with shape arithmetic that follows the length.
Net decoder_step(int64_t past) {
  const auto reals = [&](const Shape& shape) {
    return generate(shape, {}, [&](int64_t i) { return std::sin(i + past); });
  };
  Net net;
  const TensorId token = net.input(reals({2, 1, 8}));
  const TensorId cache = net.add(Concat{1}, {net.input(reals({2, past, 8})), token});
  const TensorId length =
      net.add(Gather{}, {net.add(ShapeOf{}, {cache}, Encoding{DType::i32}), net.integers({1})});
  const TensorId positions = net.add(Arange{}, {net.integers({0}), length, net.integers({1})});
  const TensorId bias =
      net.add(Unary{Unary::Kind::sin}, {net.add(Cast{}, {positions}, Encoding{})});
  Attention attention;
  attention.masks.push_back({});
  net.output(net.add(attention, {token, cache, cache, kAbsent, kAbsent, bias}));
  net.output(cache);
  return net;
}

TEST(AnOpenPlan, ServesAWholeDecode) {
  Session session(compile(decoder_step(20).model(), {.threads = 1}));
  PlanCounter counter;
  for (int64_t past = 20; past < 300; ++past) {
    ASSERT_EQ(faults(session, decoder_step(past), &counter), "") << past;
  }
  EXPECT_EQ(counter.plans.size(), 4) << "three exact Plans, and then one for all";
}

TEST(AnOpenPlan, GivesWayToAnExactOneAtAShapeThatKeepsComingBack) {
  Session session(compile(decoder_step(1).model()));
  PlanCounter counter;
  for (const auto& [past, is_open] : std::vector<std::pair<int, bool>>{{2, false},
                                                                       {3, false},
                                                                       {4, false},
                                                                       {5, true},
                                                                       {6, true},
                                                                       {6, true},
                                                                       {5, true},
                                                                       {6, true},
                                                                       {5, false}}) {
    EXPECT_EQ(faults(session, decoder_step(past), &counter), "");
    EXPECT_EQ(counter.was_open, is_open) << past;
  }
}

TEST(AnOpenPlan, OutlivesInputsThatAreRefused) {
  Session session(compile(decoder_step(1).model()));
  for (int64_t past = 2; past < 8; ++past) ASSERT_EQ(faults(session, decoder_step(past)), "");
  const Tensor wrong = pattern({2, 9, 7});
  session.resize_input(1, wrong.shape);
  session.bind_input(1, wrong.constant.data(), wrong.bytes());
  const Tensor token = pattern({2, 1, 8});
  session.bind_input(0, token.constant.data(), token.bytes());
  // The buffers of the last run are gone.
  for (size_t i = 0; i < decoder_step(1).outputs().size(); ++i) session.bind_output(i, nullptr, 0);
  EXPECT_ERROR(session.run(), "cannot join");
  for (int64_t past = 7; past < 10; ++past) EXPECT_EQ(faults(session, decoder_step(past)), "");
}

}  // namespace
}  // namespace plait::test
