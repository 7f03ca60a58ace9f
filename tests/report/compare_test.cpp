// A comparison must name the layer that a fault was planted in, and no layer if none was.
#include "report/comparison/compare.h"

#include <cmath>

#include "backends/cpu/cpu.h"
#include "graph/verify.h"
#include "runtime/compile.h"
#include "saboteur.h"
#include "support/opencl.h"
#include "support/random.h"
#include "support/random_nets.h"
#include "support/seeds.h"
#include "support/simulated.h"

namespace plait::test {
namespace {

using BackendPointer = std::shared_ptr<const Backend>;

const Options kPlain{.threads = 2, .cache_folder = ""};

Experiment experiment_on(const Net& net) {
  Experiment experiment;
  for (const TensorId id : net.inputs()) {
    experiment.inputs.push_back({net[id].shape, net[id].constant.data()});
  }
  return experiment;
}

Comparison compare_net(const Net& net, const std::vector<BackendPointer>& backends = {},
                       const Options& options = kPlain) {
  const Model model = net.model();
  return compare(model, compile(model, options, backends_of(backends)), experiment_on(net));
}

bool computes(const LayerResult& layer, int index) {
  return std::ranges::count(layer.step.operators, index, &Origin::index) > 0;
}

void expect_blame(const Comparison& comparison, int victim, const std::string& backend) {
  const LayerResult* first = comparison.first_bad_layer();
  ASSERT_NE(first, nullptr);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, first->step.title(), comparison.fault());
  for (const LayerResult& layer : comparison.layers) {
    if (layer.alone.finding == Finding::good) continue;
    EXPECT_TRUE(computes(layer, victim)) << layer.step.title() << " is blamed for " << victim;
    EXPECT_EQ(layer.step.backend, backend);
  }
  for (const OutputResult& output : comparison.outputs) {
    EXPECT_EQ(output.rewritten.finding, Finding::good) << "the fault reached the reference";
  }
}

void flip_low_bit(double& value) { value = static_cast<double>(static_cast<int64_t>(value) ^ 1); }

// Small or large, in one element or in all.
Damage random_damage(bool is_float, Random& random) {
  const int64_t kind = random.between(0, 3);
  const int64_t position = random.between(0, 1 << 20);
  return [=](Values& values) {
    double& one = values[position % values.size()];
    const double largest = std::abs(std::ranges::max(values, {}, [](double x) { return x * x; }));
    if (!is_float) {
      std::ranges::for_each(kind < 2 ? std::span(&one, 1) : std::span(values), flip_low_bit);
      return;
    }
    if (kind == 0) one += 0.01 * std::max(largest, 1.0);
    if (kind == 1) one = NAN;
    if (kind == 2) one = -INFINITY;
    if (kind == 3) std::ranges::fill(values, 2 * largest + 1);
  };
}

// The fault is in one step of `suspect`, which for odd seeds shares the graph with others.
void check_planted_fault(const BackendPointer& suspect, uint64_t seed) {
  SCOPED_TRACE(format("PLAIT_TEST_SEED={} on {}", seed, suspect->info().name));
  Random random(seed);
  const DType dtype = random.pick({DType::f32, DType::i8});
  const Net net = random.percent(25) ? random_blocks(dtype, seed) : random_graph(dtype, seed);
  Options options = kPlain;
  options.executor = random.pick({Executor::linear, Executor::dataflow, Executor::parallel});
  if (seed % 2 == 1 && net.operation_count() > 6) options.rules = Rules::parse("0=cpu;1=reference");

  const Comparison honest = compare_net(net, {suspect}, options);
  ASSERT_EQ(honest.fault(), "");
  std::vector<int> victims;
  for (const LayerResult& layer : honest.layers) {
    if (layer.step.backend != suspect->info().name || layer.step.operators.empty()) continue;
    if (layer.alone.deviation.in_steps == (dtype == DType::f32)) continue;
    victims.push_back(random.pick(layer.step.operators).index);
  }
  ASSERT_FALSE(victims.empty());
  const int victim = random.pick(victims);
  const auto faulty = sabotaged(suspect, victim, random_damage(dtype == DType::f32, random));
  expect_blame(compare_net(net, {faulty}, options), victim, suspect->info().name);
}

TEST(PlantedFault, IsFoundInFusedSteps) {
  for_each_seed(40, [](uint64_t seed) { check_planted_fault(cpu::make_backend(), seed); });
}

TEST(PlantedFault, IsFoundBehindAnyMemoryAndLayout) {
  for (const auto& suspect : {simulate({"nchw", Layout::nchw}), simulated_device("device"),
                              simulate({"padded", Layout::own, /*is_device=*/true})}) {
    for_each_seed(12, [&](uint64_t seed) { check_planted_fault(suspect, seed); });
  }
}

Damage adding(double amount, size_t index = 0) {
  return [=](Values& values) { values[index] += amount; };
}

TEST(PlantedFault, IsFoundInRowsThatLieApartOnOpencl) {
  if (!has_opencl()) GTEST_SKIP() << "the opencl plug-in was not built";
  Net net;
  const TensorId x = net.input(pattern({1, 3, 3, 4}));
  const auto negated = [&] { return net.add(Unary{Unary::Kind::negate}, {x}); };
  net.output(net.add(Concat{3}, {negated(), negated()}));
  const BackendPointer opencl = opencl_backend()[BackendId{0}];
  const Comparison honest = compare_net(net, {opencl});
  EXPECT_EQ(honest.fault(), "");
  EXPECT_EQ(honest.not_compared.size(), 1) << "both write straight into the concatenation";
  for (const int victim : {0, 1}) {
    expect_blame(compare_net(net, {sabotaged(opencl, victim, adding(0.5))}), victim, "opencl");
  }
}

// Three layers of one operator each. All are outputs, or they would run as one.
Net three_layers(const Encoding& encoding = {}) {
  Net net;
  TensorId x = net.input(pattern({2, 8}, encoding));
  std::vector<TensorId> results;
  for (int i = 0; i < 3; ++i) results.push_back(x = net.add(Unary{Unary::Kind::negate}, {x}));
  for (const int i : {2, 0, 1}) net.output(results[i]);
  return net;
}

TEST(PlantedFault, AccumulatesInLaterLayersWhichAreGoodAlone) {
  const Comparison found =
      compare_net(three_layers(), {sabotaged(cpu::make_backend(), 1, adding(2))});
  ASSERT_EQ(found.layers.size(), 3);
  Values alone;
  Values accumulated;
  for (const LayerResult& layer : found.layers) {
    alone.push_back(layer.alone.deviation.error);
    accumulated.push_back(layer.accumulated.value_or(Deviation{-1}).error);
  }
  EXPECT_EQ(alone, (Values{0, 0.25, 0}));
  EXPECT_EQ(accumulated, (Values{0, 0.25, 0.25}));
  EXPECT_EQ(found.outputs[0].accumulated.deviation.error, 0.25);
  EXPECT_EQ(found.layers[1].name, "t2");
  EXPECT_EQ(found.layers[1].alone.deviation.detail, "element [0, 0] is -6; expected -8");
}

TEST(Tolerance, DecidesForFloats) {
  const Net net = three_layers();
  const auto program =
      compile(net.model(), kPlain, backends_of({sabotaged(cpu::make_backend(), 1, adding(0.008))}));
  Experiment experiment = experiment_on(net);
  expect_blame(compare(net.model(), program, experiment), 1, "cpu");
  experiment.tolerance = 2e-3;
  EXPECT_EQ(compare(net.model(), program, experiment).fault(), "");
}

TEST(Tolerance, OfQuantizedResultsIsWhatTheBackEndStates) {
  const auto fault = [](int leeway, double steps) {
    const auto backend = sabotaged(simulate({"any"}), 1, adding(steps), leeway);
    return compare_net(three_layers(int8(0.5F)), {backend}).fault();
  };
  EXPECT_NE(fault(0, 1), "");
  EXPECT_EQ(fault(1, 1), "");
  EXPECT_NE(fault(1, 2), "");
}

TEST(Tolerance, IsNotWidenedByAMask) {
  Net net;
  net.output(
      net.add(Binary{}, {net.input(array({2}, {1, 2})), net.constant(array({2}, {0, -1e9}))}));
  expect_blame(compare_net(net, {sabotaged(cpu::make_backend(), 0, adding(0.01))}), 0, "cpu");
}

TEST(Tolerance, AllowsForCancellation) {
  Net net;
  const TensorId x = net.input(array({1, 3}, {1000, 1e-3, -1000}));
  net.output(net.add(FullyConnected{}, {x, net.constant(array({1, 3}, {1, 1, 1}))}));
  const auto with_error = [&](double error) {
    return compare_net(net, {sabotaged(simulate({"any"}), 0, adding(error))});
  };
  const Comparison rounded = with_error(6e-5);  // one step of a float near 1000
  EXPECT_GT(rounded.layers[0].alone.deviation.error, 0.05);
  EXPECT_EQ(rounded.fault(), "");
  expect_blame(with_error(1), 0, "any");
}

TEST(Tolerance, MatchesNanAndInfinity) {
  const auto finding = [](const Values& x, const Damage& damage) {
    Net net;
    net.output(net.add(Unary{Unary::Kind::log}, {net.input(array({3}, x))}));
    return compare_net(net, {sabotaged(simulate({"any"}), 0, damage)}).layers[0].alone.finding;
  };
  EXPECT_EQ(finding({2, 0, -1}, adding(0)), Finding::good);
  EXPECT_EQ(finding({2, 0, -1}, adding(0.1)), Finding::bad);
  EXPECT_EQ(finding({2, 0, -1}, [](Values& y) { y[1] = INFINITY; }), Finding::bad);
  EXPECT_EQ(finding({2, 0, -1}, [](Values& y) { y[2] = 0; }), Finding::bad);
  EXPECT_EQ(finding({2, 0, NAN}, [](Values& y) { y[2] = 0; }), Finding::bad);
}

TEST(Tolerance, JudgesLayersWithInfiniteOperands) {
  Net net;
  const TensorId x = net.input(array({1, 2}, {1, -INFINITY}));
  net.output(net.add(Softmax{}, {x}));
  net.output(net.add(FullyConnected{}, {x, net.constant(array({1, 2}, {1, 1}))}));
  const auto finding = [&](int victim) {
    const auto faulty = sabotaged(simulate({"any"}), victim, adding(NAN));
    return compare_net(net, {faulty}).layers[victim].alone.finding;
  };
  EXPECT_EQ(finding(0), Finding::bad);
  EXPECT_EQ(finding(1), Finding::bad);
}

TEST(Deviation, SeesTheLowBitsOfWideIntegers) {
  const auto holding = [](int64_t value) {
    return Tensor{"", DType::i64, {1}, {}, SharedBytes::copy_of(&value, sizeof value)};
  };
  EXPECT_EQ(deviation(holding(INT64_MAX), holding(INT64_MAX - 1)).error, 1);
  EXPECT_EQ(deviation(holding(INT64_MIN), holding(INT64_MAX)).error, 0x1p64);
}

TEST(FaultyRewrite, ShowsInTheOutputs) {
  const Net net = three_layers();
  Model rewritten = net.model();
  rewritten.main().operations[OperationId{1}].attributes = Unary{Unary::Kind::abs};
  const Comparison found = compare(net.model(), compile(rewritten, kPlain), experiment_on(net));
  EXPECT_EQ(found.first_bad_layer(), nullptr);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "the rewrites change the output 't3'", found.fault());
}

TEST(PlantedFault, ThatHidesFromWatchedRunsShowsInTheOutputs) {
  int runs = 0;
  const auto faulty = sabotaged(cpu::make_backend(), 1, [&](Values& y) { y[0] += ++runs > 2; });
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "the output 't3' changes from run to run",
                      compare_net(three_layers(), {faulty}).fault());
}

TEST(PlantedFault, IsNamedEvenIfItMakesARunFail) {
  Net net;
  const TensorId index =
      net.add(Unary{Unary::Kind::abs}, {net.input(array({1}, {1}, {DType::i32}))});
  net.output(net.add(Gather{}, {net.constant(pattern({4})), index}));
  const Comparison found = compare_net(net, {sabotaged(simulate({"any"}), 0, adding(100))});
  expect_blame(found, 0, "any");
  EXPECT_NE(found.failure, "");
}

// Doubles x (operator 2) for as long as it is below 100 (operator 1).
Model doubling_loop() {
  const auto graph_of = [](int index, const Attributes& attributes, DType result, double operand) {
    Graph graph;
    std::vector<TensorId> inputs = graph.inputs = {graph.tensors.add({.name = "x", .shape = {1}})};
    if (operand != 0) inputs.push_back(graph.tensors.add(array({1}, {operand})));
    graph.outputs = {graph.tensors.add({.name = "y", .dtype = result, .shape = {1}})};
    graph.operations.add({attributes, inputs, graph.outputs, {{index, "OP"}}});
    return graph;
  };
  Model model{.operators = {{0, "OP"}, {1, "OP"}, {2, "OP"}}};
  const While loop{model.graphs.add(graph_of(1, Compare{Compare::Kind::less}, DType::boolean, 100)),
                   model.graphs.add(graph_of(2, Binary{Binary::Kind::multiply}, DType::f32, 2))};
  model.main() = graph_of(0, loop, DType::f32, 0);
  return verified(std::move(model));
}

TEST(PlantedFault, IsFoundInOneTurnOfALoop) {
  const Model model = doubling_loop();
  const auto faulty =
      sabotaged(simulate({"any"}), 2, [](Values& y) { y[0] += y[0] == 16 ? 500 : 0; });
  const Tensor one = array({1}, {1});
  const Comparison found = compare(model, compile(model, kPlain, backends_of({faulty})),
                                   {.inputs = {{one.shape, one.constant.data()}}});
  expect_blame(found, 2, "any");
  EXPECT_EQ(found.layers.at(1).runs, 7) << "the guided run takes the reference's turns";
  EXPECT_EQ(found.not_compared, std::vector{model.operators[0]});
}

void expect_no_alarm(const Net& net, const std::string& subject, uint64_t seed) {
  EXPECT_EQ(compare_net(net).fault(), "") << subject << ", PLAIT_TEST_SEED=" << seed;
}

TEST(SoundBackend, RaisesNoAlarmInAnyOperation) {
  for (const OperationSubject& subject : operation_subjects()) {
    for_each_seed(3, [&](uint64_t seed) {
      expect_no_alarm(random_operation(subject, seed), subject.name, seed);
    });
  }
}

TEST(SoundBackend, RaisesNoAlarmInWhatIsRewrittenOrRoundsMore) {
  for_each_seed(10, [](uint64_t seed) {
    expect_no_alarm(random_attention(seed), "attention", seed);
    expect_no_alarm(random_nchw_graph(DType::f32, seed), "NCHW", seed);
    expect_no_alarm(random_graph(DType::u8, seed), "uint8", seed);
  });
  for (const WinogradSubject& subject : winograd_subjects()) {
    for_each_seed(1, [&](uint64_t seed) {
      expect_no_alarm(random_winograd(subject, seed), subject.kernel, seed);
    });
  }
}

}  // namespace
}  // namespace plait::test
