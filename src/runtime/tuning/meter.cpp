#include "runtime/tuning/meter.h"

#include <cstring>

#include "backends/fusion.h"
#include "backends/reference/reference.h"
#include "execute/executors.h"
#include "graph/infer.h"
#include "plan/make_plan.h"

namespace plait {
namespace {

// A batch is long enough to drown its one wait, and no further ones start after the limit.
constexpr double kBatchMicroseconds = 500;
constexpr double kLimitMicroseconds = 20'000;
constexpr int kBatches = 3;
constexpr double kMostCalls = 64;

Graph with_exact_shapes(Graph graph) {
  for (const Operation& operation : graph.operations) {
    expect_supported(has_constant_shape_operands(graph, operation), "its shape depends on data");
    infer_outputs(graph, operation);
  }
  return graph;
}

}  // namespace

double time_in_batches(FunctionRef<void()> work, FunctionRef<void()> wait) {
  double quickest = heft::kImpossible;
  double spent = 0;
  int calls = 1;
  for (int batch = 0; batch <= kBatches && spent < kLimitMicroseconds; ++batch) {
    const auto start = Clock::now();
    for (int call = 0; call < calls; ++call) work();
    wait();
    const double time = std::chrono::duration<double, std::micro>(Clock::now() - start).count();
    spent += time;
    quickest = std::min(quickest, time / calls);
    calls = static_cast<int>(std::clamp(kBatchMicroseconds / quickest, 1.0, kMostCalls));
  }
  return quickest;
}

ChargedBytes zeros(size_t bytes, const MemoryBudget& memory) {
  ChargedBytes array = memory.allocate(bytes, "an array to time with");
  std::memset(array.data(), 0, bytes);
  return array;
}

Appraisal::Appraisal(const Compilation& job)
    : resources_(*job.resources),
      has_ledger_(job.ledger != nullptr),
      prices_(resources_.lineup, resources_.disk, resources_.pool, job.ledger) {
  if (job.options.kernel_search == KernelSearch::measure) prices_.distrust_tables();
  for (const Graph& graph : job.optimized.graphs) {
    schedulers_.push_back({graph, resources_.lineup, job.options.rules, prices_, *this,
                           reference::ConstantEvaluator(resources_.memory), job.options.progress});
  }
}

Schedule Appraisal::schedule(Executor executor) const {
  Schedule schedule{.executor = executor};
  for (const CostScheduler& scheduler : schedulers_) {
    CostedPlacement costed = scheduler.place(executor);
    schedule.placements.add(std::move(costed.placement));
    if (schedulers_.size() == 1) schedule.predicted_us = costed.predicted_us;
  }
  return schedule;
}

// A ledger has a line for each kind of layer, and so no price for two layers together.
Groups Appraisal::groups(const Partition& partition, BackendId backend) {
  if (!has_ledger_) return resources_.lineup.all[backend]->groups(partition, resources_.context());
  Groups layers;
  for (const Group& group : fuse(partition)) layers.push_back(group.operations());
  return layers;
}

double Appraisal::time_graph(const Graph& graph, BackendId backend) {
  const Backends& backends = resources_.lineup.all;
  const auto plan = std::make_shared<const Plan>(
      make_plan({with_exact_shapes(graph), {graph.operations.size(), backend}}, backends,
                resources_.context(), {}));
  expect_supported(plan->diversions.empty(), "another back end would be timed in its place");
  std::vector<ChargedBytes> arrays;
  Workspace workspace(backends, resources_.memory);
  workspace.make_room_for(*plan, [] {});
  BoundPlan bound(plan, workspace);
  for (const auto* edge : {&graph.inputs, &graph.outputs}) {
    for (const TensorId id : *edge) {
      arrays.push_back(zeros(plan->graph->tensors[id].bytes(), resources_.memory));
      bound.attach(id, arrays.back().data());
    }
  }
  Executors(backends, resources_.pool).run(bound, nullptr);  // uploads, and warms everything up

  Crew crew(resources_.pool);
  const auto run_steps = [&] {
    for (size_t step = 0; step < plan->steps.size(); ++step) {
      if (!plan->steps[step].is_transfer()) bound.run_step(step, crew, nullptr);
    }
  };
  return time_in_batches(run_steps, [&] { workspace.finish_all(); });
}

double Appraisal::time_transfer(BackendId backend, Direction direction, int64_t bytes) {
  // An image, so that a change of layout is part of the price.
  constexpr int64_t kChannels = 16;
  const Tensor tensor{.shape = {1, bytes / (kChannels * int64_t{sizeof(float)}), 1, kChannels}};
  const ChargedBytes host = zeros(tensor.bytes(), resources_.memory);
  const Backend& device = *resources_.lineup.all[backend];
  const std::unique_ptr<Queue> queue = device.open_queue();
  const Charge charge = resources_.memory.charge(device.stored_bytes(tensor), "a trial transfer");
  const std::unique_ptr<Memory> memory = queue->allocate(device.stored_bytes(tensor));
  const Buffer buffer{memory->host(), memory.get()};
  const auto upload = [&] { queue->upload(tensor, host.data(), buffer); };
  const auto wait = [&] { queue->finish(); };
  const auto download = [&] {
    queue->download(tensor, buffer, host.data());
    wait();
  };
  upload();
  wait();
  return direction == Direction::upload ? time_in_batches(upload, wait)
                                        : time_in_batches(download, wait);
}

}  // namespace plait
