// Graphs far deeper and wider than real ones give exact results, on a stack too small for any
// recursion over them. They span several rounds, and the wide one is laid out by the sweep.
#include <gtest/gtest.h>
#include <pthread.h>

#include "plan/step_order.h"
#include "support/plan_audit.h"
#include "support/run.h"
#include "support/simulated.h"

namespace plait::test {
namespace {

constexpr size_t kManyOperations = 5 * kStepsPerRound;

void on_a_small_stack(FunctionRef<void()> work) {
  constexpr size_t kStackBytes = PLAIT_SANITIZED ? 1 << 20 : 128 << 10;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, kStackBytes), 0);
  const auto start = [](void* context) -> void* {
    EXPECT_NO_THROW((*static_cast<FunctionRef<void()>*>(context))());
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

// Its tensors all differ, and hold whole numbers that no rounding touches.
std::vector<TensorId> count_up(Net& net, size_t steps) {
  const TensorId one = net.constant(array({1}, {1}));
  std::vector<TensorId> counts{net.input(pattern({1, 4}))};
  while (counts.size() <= steps) counts.push_back(net.add(Binary{}, {counts.back(), one}));
  return counts;
}

Net deep_net(size_t operations) {
  Net net;
  net.output(count_up(net, operations).back());
  return net;
}

// Half of all tensors are alive at once.
Net wide_net(size_t operations) {
  Net net;
  const std::vector<TensorId> counts = count_up(net, operations / 2);
  std::vector<TensorId> sums;
  for (size_t i = counts.size(); i-- > 1;) {
    sums.push_back(net.add(Binary{}, {counts[i], counts.back()}));
    if (i % 3 == 0) net.output(sums.back());
  }
  net.output(net.add(Concat{0}, sums));
  return net;
}

// Every other hundred operations go to `cpu`, unless HEFT chooses.
std::shared_ptr<const Program> on_two_lanes(const Net& net, Options options,
                                            const Backends& listed = {}) {
  Model model = net.model();
  for (Operation& operation : model.main().operations) {
    const auto index = static_cast<int>(model.operators.size());
    model.operators.push_back({index, index / 100 % 2 == 0 ? "ADD" : "SUB"});
    operation.origins = {model.operators.back()};
  }
  options.threads = 1;
  options.backends = {"reference", "cpu"};
  options.cache_folder = "";
  if (options.scheduler == Scheduler::manual) options.rules = Rules::parse("SUB=cpu");
  return compile(model, options, listed);
}

void expect_exact_run(const std::shared_ptr<const Program>& program, const Net& net) {
  Session session(program);
  const std::vector<Tensor> outputs = run(session, net);
  for (size_t i = 0; i < outputs.size(); ++i) {
    ASSERT_EQ(difference(outputs[i], net[net.outputs()[i]]), "") << "output " << i;
  }
}

void expect_exact_results(const Net& net) {
  on_a_small_stack([&] {
    for (const Executor executor : {Executor::linear, Executor::dataflow, Executor::parallel}) {
      SCOPED_TRACE(to_string(executor));
      expect_exact_run(on_two_lanes(net, {.executor = executor}), net);
    }
    expect_exact_run(on_two_lanes(net, {.planner = Planner::bump}), net);
    expect_exact_run(on_two_lanes(net, {.scheduler = Scheduler::heft}), net);
  });
}

TEST(Scale, ADeepGraphRuns) { expect_exact_results(deep_net(kManyOperations)); }

TEST(Scale, AWideGraphRuns) { expect_exact_results(wide_net(kManyOperations)); }

TEST(Scale, DepthDoesNotGrowTheArena) {
  const auto arena_of = [](size_t operations) {
    const Options options{.backends = {"reference"}, .executor = Executor::dataflow};
    return compile(deep_net(operations).model(), options)->declared_plan()->arena_bytes;
  };
  EXPECT_EQ(arena_of(kManyOperations), arena_of(10));
}

// Long branches have too many pairs of blocks that may be alive together to list them.
TEST(Scale, LongBranchesReuseTheirBlocks) {
  const auto branches = [](size_t length) {
    Net net;
    for (int branch = 0; branch < 3; ++branch) net.output(count_up(net, length).back());
    return net;
  };
  const auto arena_of = [](const Net& net) {
    const auto program = on_two_lanes(net, {.executor = Executor::parallel},
                                      backends_of({simulated_device("device")}));
    expect_exact_run(program, net);
    EXPECT_EQ(audit(*program->declared_plan(), program->backends()), "");
    const Options options{.backends = {"reference"}, .executor = Executor::dataflow};
    return compile(net.model(), options)->declared_plan()->arena_bytes;
  };
  EXPECT_EQ(arena_of(branches(kStepsPerRound / 3)), arena_of(branches(10)));
}

// The device works only when it is waited for, so a round that does not wait gives wrong results.
TEST(Scale, BlocksAreSharedSafelyAcrossRounds) {
  for (const Net& net : {deep_net(kStepsPerRound + 100), wide_net(kStepsPerRound + 100)}) {
    const auto program = on_two_lanes(net, {.executor = Executor::parallel},
                                      backends_of({simulated_device("device")}));
    expect_exact_run(program, net);
    EXPECT_EQ(audit(*program->declared_plan(), program->backends()), "");
  }
}

}  // namespace
}  // namespace plait::test
