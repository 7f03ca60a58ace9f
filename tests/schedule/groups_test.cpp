// A back end gives one answer to what runs together, and the scheduler prices that.
#include <set>

#include "backends/cpu/cpu.h"
#include "backends/reference/reference.h"
#include "schedule/units.h"
#include "support/listing.h"
#include "support/opencl.h"
#include "support/random.h"
#include "support/random_nets.h"
#include "support/run.h"
#include "support/seeds.h"
#include "support/simulated.h"

namespace plait::test {
namespace {

// An operation is known by its result's name, which it keeps in every graph that is made of it.
using Names = std::set<std::string>;
using NamedGroups = std::set<Names>;

void add_group(NamedGroups& groups, const Graph& graph,
               const std::vector<OperationId>& operations) {
  Names names;
  for (const OperationId id : operations)
    names.insert(graph.node(graph.operations[id]).output().name);
  if (names.size() > 1) groups.insert(names);
}

NamedGroups groups_in(const Plan& plan) {
  NamedGroups groups;
  for (const PlannedStep& step : plan.steps) add_group(groups, *plan.graph, step.info().operations);
  return groups;
}

Net fusable_net(uint64_t seed) {
  if (seed % 3 == 0) return random_blocks(DType::f32, seed);
  return seed % 3 == 1 ? random_element_run(seed) : random_graph(DType::f32, seed);
}

// With each unit on either back end, as a scheduler may leave them. Returns how many were fused.
size_t check_units(const Backends& backends, uint64_t seed) {
  const Model model = fusable_net(seed).model();
  Options options{.threads = 2, .optimize = false, .cache_folder = ""};
  const auto resources = compile(model, options, backends);
  const DeclaredGraph declared = with_declared_shapes(model.main(), reference::ConstantEvaluator{});
  Contenders contenders;
  for (const Operation& operation : model.main().operations) {
    std::vector<BackendId>& own = contenders[contenders.add({})];
    for (const BackendId id : backends.ids()) {
      if (!backends[id]->refusal(model.main(), operation)) own.push_back(id);
    }
    if (own.size() < backends.size()) return 0;
  }
  const auto groups_on = [&](BackendId id, const Partition& partition) {
    return backends[id]->groups(partition, resources->context());
  };

  Random random(seed);
  NamedGroups priced;
  std::string rules;
  for (const Unit& unit : find_units(declared, contenders, groups_on)) {
    const auto chosen = BackendId(random.between(0, 1));
    const Graph& alone = unit.part.graph;
    std::vector<OperationId> all;
    for (const OperationId id : alone.operations.ids()) all.push_back(id);
    for (const auto& group : groups_on(chosen, {alone, Uses(alone), all}))
      add_group(priced, alone, group);
    for (const Operation& operation : alone.operations) {
      rules += format("{}={};", operation.origins[0].index, backends[chosen]->info().name);
    }
  }
  options.rules = Rules::parse(rules);
  const auto plan = compile(model, options, backends)->declared_plan();
  if (plan == nullptr) return 0;  // its shapes arrive as data
  const NamedGroups running = groups_in(*plan);
  // A GPU may find the two halves of a pair quicker apart, and is timed that way too.
  const auto was_priced = [&](const Names& step) {
    return std::ranges::any_of(
        priced, [&](const Names& group) { return std::ranges::includes(group, step); });
  };
  const bool has_pairs = backends[BackendId{1}]->info().name == "opencl";
  EXPECT_TRUE(has_pairs ? std::ranges::all_of(running, was_priced) : running == priced)
      << "PLAIT_TEST_SEED=" << seed << ", " << rules << "\n"
      << listing(model.main());
  return running.size();
}

TEST(Units, HoldExactlyTheGroupsThatRun) {
  const Backends backends = backends_of({cpu::make_backend(), simulated_device("device")});
  size_t groups = 0;
  for_each_seed(300, [&](uint64_t seed) { groups += check_units(backends, seed); });
  EXPECT_GT(groups, 10);
}

TEST(Units, HoldThoseOfAGpuToo) {
  if (!has_opencl()) GTEST_SKIP() << "this build has no opencl back end";
  const Backends backends = backends_of({cpu::make_backend(), *opencl_backend().begin()});
  for_each_seed(20, [&](uint64_t seed) { check_units(backends, seed); });
}

}  // namespace
}  // namespace plait::test
