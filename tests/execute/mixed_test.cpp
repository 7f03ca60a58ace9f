// One graph on several back ends: random placements, and the transfers and arenas that they need.
#include "backends/cpu/cpu.h"
#include "backends/reference/reference.h"
#include "plan/make_plan.h"
#include "support/listing.h"
#include "support/opencl.h"
#include "support/plan_audit.h"
#include "support/random.h"
#include "support/random_nets.h"
#include "support/run.h"
#include "support/seeds.h"
#include "support/simulated.h"

namespace plait::test {
namespace {

using BackendList = std::vector<std::shared_ptr<const Backend>>;

constexpr std::array kExecutors{Executor::linear, Executor::dataflow, Executor::parallel};
constexpr std::array kPlanners{Planner::bump, Planner::first_fit, Planner::largest_first};

BackendList every_kind() {
  return {cpu::make_backend(),
          reference::make_backend(),
          simulate({"nchw", Layout::nchw}),
          simulate({"nchw2", Layout::nchw}),
          simulate({"padded", Layout::own}),
          simulated_device("device"),
          simulate({.name = "padded_device", .layout = Layout::own, .is_device = true})};
}

// Adds to `chosen` up to five others, in any order.
BackendList with_some_others(BackendList chosen, Random& random) {
  BackendList others = every_kind();
  for (int64_t count = random.between(2, 5); count > 0; --count) {
    const auto other = others.begin() + random.between(0, std::ssize(others) - 1);
    chosen.insert(chosen.begin() + random.between(0, std::ssize(chosen)), *other);
    others.erase(other);
  }
  return chosen;
}

// Neighbours often stay together, so that there is something to fuse and to alias.
std::string random_rules(const Graph& graph, const BackendList& backends, Random& random) {
  const int percent_moved = random.pick({25, 50, 100});
  auto backend = random.pick(backends);
  std::string rules;
  for (const Operation& operation : graph.operations) {
    if (random.percent(percent_moved)) backend = random.pick(backends);
    if (backend->refusal(graph, operation)) continue;
    rules += format("{}={};", operation.origins[0].index, backend->info().name);
  }
  return rules;
}

// The second run starts from what the first left in the arenas.
std::string faults_in_two_runs(const Net& net, const Options& options, const Backends& backends) {
  try {
    const auto program = compile(net.model(), options, backends);
    const auto& plan = program->declared_plan();
    std::string text = plan ? audit(*plan, program->backends()) : "";
    Session session(program);
    for (int run = 0; run < 2; ++run) text += faults(session, net);
    return text;
  } catch (const Error& error) {
    return format("{}\n", error.what());
  }
}

void check_random_placement(DType dtype, uint64_t seed, const BackendList& required) {
  const Net net = random_graph(dtype, seed);
  Random random(seed * 31 + index_of(dtype));
  const BackendList backends = with_some_others(required, random);
  const std::string rules = random_rules(net.model().main(), backends, random);
  Options options{.threads = random.pick({1, 2}),
                  .optimize = random.percent(75),
                  .rules = Rules::parse(rules),
                  .cache_folder = ""};
  for (const Executor executor : kExecutors) {
    for (const Planner planner : kPlanners) {
      options.executor = executor;
      options.planner = planner;
      ASSERT_EQ(faults_in_two_runs(net, options, backends_of(backends)), "")
          << format("PLAIT_TEST_SEED={}, {}, planner {}, {}\n", seed, executor, index_of(planner),
                    rules)
          << listing(net.model().main());
    }
  }
}

class RandomPlacement : public testing::TestWithParam<DType> {};

TEST_P(RandomPlacement, AgreesWithReference) {
  for_each_seed(PLAIT_SANITIZED ? 25 : 60,
                [](uint64_t seed) { check_random_placement(GetParam(), seed, {}); });
}

TEST_P(RandomPlacement, AgreesWithReferenceBesideOpencl) {
  if (!has_opencl()) GTEST_SKIP() << "the opencl plug-in was not built";
  const BackendList opencl = {opencl_backend()[BackendId{0}]};
  for_each_seed(10, [&](uint64_t seed) { check_random_placement(GetParam(), seed, opencl); });
}

INSTANTIATE_TEST_SUITE_P(, RandomPlacement, testing::Values(DType::f32, DType::i8, DType::u8),
                         [](const auto& test) { return to_string(test.param); });

class Mixed : public testing::TestWithParam<Executor> {
 protected:
  const Plan& plan_for(const std::string& rules, Planner planner = Planner::largest_first) {
    const Options options{.planner = planner, .rules = Rules::parse(rules), .executor = GetParam()};
    EXPECT_EQ(faults_in_two_runs(net, options, backends), "") << rules;
    program = compile(net.model(), options, backends);
    return *program->declared_plan();
  }

  // One can work in place, the other cannot.
  TensorId squash(TensorId id) { return net.add(Unary{Unary::Kind::tanh}, {id}); }
  TensorId mix(TensorId id) { return net.add(Conv{}, {id, weights}); }

  Net net;
  TensorId x = net.input(pattern({1, 8, 8, 6}));
  TensorId weights =
      net.constant(generate({6, 1, 1, 6}, {}, [](int64_t i) { return i % 7 / 20.0; }));
  Backends backends = backends_of(every_kind());
  std::shared_ptr<const Program> program;
};

TEST_P(Mixed, BackendsOfOneDomainNeedNoTransferBetweenThem) {
  net.output(mix(mix(mix(x))));
  EXPECT_EQ(plan_for("*=cpu;1=reference").transfers(), 0);
  EXPECT_EQ(plan_for("*=nchw;1=nchw2").transfers(), 2);  // in, and out
  EXPECT_EQ(plan_for("*=nchw;1=padded").transfers(), 6);
}

TEST_P(Mixed, OnlyImagesAreConvertedToNchw) {
  net.output(squash(net.input(pattern({3, 4, 5}))));
  EXPECT_EQ(plan_for("*=nchw").transfers(), 0);
}

TEST_P(Mixed, ATensorTravelsOnceToEachDestination) {
  const TensorId shared = mix(x);
  for (int reader = 0; reader < 6; ++reader) net.output(mix(shared));
  // The input goes up; `shared` comes down, and goes up to two domains; four outputs come down.
  EXPECT_EQ(plan_for("0=device;1=padded;2=nchw;3=padded;4=nchw2;5=cpu;6=reference").transfers(), 8);
}

TEST_P(Mixed, NestedConcatenationsAreWrittenInPlace) {
  const TensorId inner = net.add(Concat{1}, {mix(x), squash(x)});
  net.output(net.add(Concat{1}, {inner, mix(x)}));
  EXPECT_EQ(plan_for("*=device").steps.size(), 3 + 2);
  // Transfers, too, write straight into the outer one.
  const Plan& plan = plan_for("*=cpu;0=device;1=reference;3=padded");
  EXPECT_EQ(plan.steps.size() - plan.transfers(), 3);
}

TEST_P(Mixed, MemoryIsReusedAcrossBranches) {
  for (int block = 0; block < 8; ++block) x = net.add(Binary{}, {mix(mix(x)), mix(squash(x))});
  net.output(x);
  const std::string rules = "*=reference;2=device;3=device;17=device;18=device";
  const size_t without_reuse = plan_for(rules, Planner::bump).arena_bytes;
  EXPECT_LT(plan_for(rules, Planner::first_fit).arena_bytes, without_reuse / 3);
  EXPECT_LT(plan_for(rules).arena_bytes, without_reuse / 3);
}

INSTANTIATE_TEST_SUITE_P(, Mixed, testing::ValuesIn(kExecutors),
                         [](const auto& test) { return to_string(test.param); });

// The audit would pass, and prove nothing, if it could not see a hazard.
TEST(Audit, NoticesBlocksThatOverlap) {
  Net net;
  const TensorId x = net.input(pattern({64}));
  const TensorId a = net.add(Unary{Unary::Kind::tanh}, {x});
  net.output(net.add(Binary{}, {a, net.add(Unary{Unary::Kind::logistic}, {x})}));
  const Graph graph = net.model().main();
  Resources resources{{backends_of({simulated_device("device")})}, ThreadPool(1), DiskCache()};
  Plan plan = make_plan({graph, {graph.operations.size(), BackendId{0}}}, resources.lineup.all,
                        resources.context(), {Executor::parallel});
  EXPECT_EQ(audit(plan, resources.lineup.all), "");
  for (Location& location : plan.locations) {
    if (location.arena_offset) location.arena_offset = 0;
  }
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "overlap", audit(plan, resources.lineup.all));
}

}  // namespace
}  // namespace plait::test
