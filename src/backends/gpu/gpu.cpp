// The back end: which operations it takes, and which driver each one gets.

#include "backends/gpu/gpu.h"

#include "backends/gpu/drivers/drivers.h"
#include "backends/gpu/narrowing.h"
#include "backends/gpu/views.h"

namespace plait::gpu {
namespace {

template <class Op>
Refusal refusal_of(const Op& op, const Node& node) {
  if constexpr (requires { refuse(op, node); }) return refuse(op, node);
  if constexpr (requires(const Job& job) { drive(op, job); }) return unless_float32_or_int8(node);
  return kNoKernel;
}

std::unique_ptr<Step> compile_job(const Job& job) {
  const auto compile = [&](const auto& op) -> std::unique_ptr<Step> {
    if constexpr (requires { drive(op, job); }) return drive(op, job);
    fail(ErrorCode::unsupported, "{} {}", job.capabilities.api, kNoKernel);
  };
  return with_context([&] { return to_string(job.operation()); },
                      [&] { return std::visit(compile, job.operation().attributes); });
}

// The generated epilogue has room for one function.
bool joins_tail(const Graph& graph, const Group& group, const Operation& next) {
  return graph.operations[group.main].is_product() && group.tail.empty() && next.is_one_of<Unary>();
}

std::vector<Group> groups_in(const Partition& partition) {
  return with_views(fuse(partition, {.continues = joins_tail, .adds_through_views = true}),
                    partition);
}

// What the user allows, unless the device would gain nothing by it.
Precision precision_on(const Capabilities& device, Precision allowed) {
  if (allowed == Precision::float16 || device.multiplies_wide_floats) return allowed;
  return allowed == Precision::bfloat16 && !device.has_warps ? allowed : Precision::float32;
}

// What runs together: a job, and maybe the depthwise one that it follows.
struct Work {
  const Job* first;
  const Job& job;
};

// A pair takes its second job's place in the order, where all its inputs are ready.
std::vector<Work> paired(std::span<const Job> jobs, const Uses& uses) {
  std::map<OperationId, const Job*> by_main;
  for (const Job& job : jobs) by_main[job.group.main] = &job;
  std::map<const Job*, const Job*> first_of;
  std::vector<Work> all;
  for (const Job& job : jobs) {
    const auto reader = uses.sole_reader(job.output().id);
    const auto next = reader ? by_main.find(*reader) : by_main.end();
    if (const auto first = first_of.find(&job); first != first_of.end()) {
      all.push_back({first->second, job});
    } else if (next != by_main.end() && can_pair(job, *next->second)) {
      first_of[next->second] = &job;
    } else {
      all.push_back({nullptr, job});
    }
  }
  return all;
}

class GpuBackend final : public Backend {
 public:
  GpuBackend(std::shared_ptr<const Device> device, const PluginSettings& settings)
      : device_(std::move(device)),
        search_(settings.kernel_search),
        precision_(precision_on(device_->capabilities(), precision_in(settings.options))),
        compile_queue_(device_, settings.progress) {}

  BackendInfo info() const override {
    const Capabilities& facts = device_->capabilities();
    return {.name = facts.api,
            .device = precision_ == Precision::float32
                          ? facts.description
                          : format("{}, {}", facts.description, precision_),
            .has_own_memory = true,
            .uses_host_cores = facts.is_cpu,
            .other_choices = facts.others,
            .copies_within_memory = true,
            .overlaps_steps = facts.overlaps_launches,
            .precision = precision_};
  }

  Refusal refusal(const Graph& graph, const Operation& operation) const override {
    return std::visit([&](const auto& op) { return refusal_of(op, graph.node(operation)); },
                      operation.attributes);
  }

  Refusal refusal_of_shapes(const Graph& graph, const Operation& operation) const override {
    const bool broadcasts =
        operation.as<LayerNorm>() != nullptr && !LayerNorm::has_equal_rows(graph.node(operation));
    return broadcasts ? "does not broadcast its operands" : Refusal{};
  }

  Groups groups(const Partition& partition, const CompileContext& context) const override {
    Groups groups;
    for_each_work(partition, context, [&](const Work& work) {
      std::vector<OperationId>& group = groups.emplace_back(work.job.group.operations());
      if (work.first != nullptr)
        std::ranges::copy(work.first->group.operations(), std::back_inserter(group));
    });
    return groups;
  }

  std::vector<TensorId> narrow_tensors(const Partition& partition,
                                       const CompileContext& /*context*/) const override {
    return tensors_to_narrow(groups_in(partition), partition);
  }

  Steps compile(const Partition& partition, const CompileContext& context) const override {
    transfers(context.disk);  // so that their kernel is built with the others, and kept on disk
    Steps steps;
    for_each_work(partition, context, [&](const Work& work) {
      if (work.first == nullptr) return steps.push_back(compile_job(work.job));
      Steps pair = with_context([&] { return to_string(work.job.operation()); },
                                [&] { return drive_pair(*work.first, work.job); });
      std::ranges::move(pair, std::back_inserter(steps));
    });
    compile_queue_.build_all();
    return steps;
  }

  std::unique_ptr<Queue> open_queue() const override {
    return std::make_unique<DeviceQueue>(device_, transfers(DiskCache()));
  }

 private:
  DeviceQueue::Transfers transfers(const DiskCache& disk) const {
    constexpr int kGroup = 256;
    const Capabilities& facts = device_->capabilities();
    // Tests, which vary the kernels, reach the staging memory on any device.
    if (facts.has_unified_memory && search_ != KernelSearch::vary) return {};
    if (!facts.reaches_host_memory) return {.are_staged = true};
    return {true,
            compile_queue_.kernel({.file = "transfer.cl", .group = kGroup}, "transfer", disk)};
  }

  void for_each_work(const Partition& partition, const CompileContext& context,
                     FunctionRef<void(const Work&)> visit) const {
    Choices choices(device_->capabilities(), search_, context.disk);
    const std::vector<Group> groups = groups_in(partition);
    std::vector<Job> jobs;
    jobs.reserve(groups.size());
    for (const Group& group : groups)
      jobs.push_back({partition.graph, group, context, compile_queue_, choices, precision_});
    std::ranges::for_each(paired(jobs, partition.uses), visit);
  }

  std::shared_ptr<const Device> device_;
  KernelSearch search_;
  Precision precision_;
  mutable CompileQueue compile_queue_;
};

}  // namespace

Refusal unless_float32_or_int8(const Node& node) {
  const DType dtype = node.input().dtype;
  if (dtype != DType::f32 && dtype != DType::i8) return format("has no {} kernel", dtype);
  if (is_numeric(node.input(), kInteger)) return "has no kernel for plain integers";
  if (node.output().dtype == dtype) return std::nullopt;
  return format("has no kernel from {} to {}", dtype, node.output().dtype);
}

std::shared_ptr<const Backend> make_backend(std::shared_ptr<const Device> device,
                                            const PluginSettings& settings) {
  return std::make_shared<GpuBackend>(std::move(device), settings);
}

}  // namespace plait::gpu
