// The back end: which operations it takes, and which driver each one gets.

#include "backends/opencl/drivers.h"
#include "backends/plugin.h"

namespace plait {
namespace opencl {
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
    fail(ErrorCode::unsupported, "opencl {}", kNoKernel);
  };
  return with_context([&] { return to_string(job.operation()); },
                      [&] { return std::visit(compile, job.operation().attributes); });
}

class OpenclBackend final : public Backend {
 public:
  explicit OpenclBackend(const PluginSettings& settings)
      : device_(std::make_shared<Device>(settings.device)),
        workshop_(device_, settings.kernel_search) {}

  BackendInfo info() const override {
    return {.name = "opencl",
            .device = device_->description(),
            .has_own_memory = true,
            .uses_host_cores = device_->is_cpu(),
            .other_choices = device_->others()};
  }

  Refusal refusal(const Graph& graph, const Operation& operation) const override {
    return std::visit([&](const auto& op) { return refusal_of(op, graph.node(operation)); },
                      operation.attributes);
  }

  Steps compile(const Partition& partition, const CompileContext& context) const override {
    Steps steps;
    for (const Group& group : fuse(partition, {.unary = true})) {
      steps.push_back(compile_job({partition.graph, group, context, workshop_}));
    }
    return steps;
  }

  std::unique_ptr<Queue> open_queue() const override {
    return std::make_unique<DeviceQueue>(device_);
  }

 private:
  std::shared_ptr<const Device> device_;
  mutable Workshop workshop_;
};

}  // namespace

Refusal unless_float32_or_int8(const Node& node) {
  const DType dtype = node.input().dtype;
  if (dtype != DType::f32 && dtype != DType::i8) return format("has no {} kernel", dtype);
  if (is_numeric(node.input(), kInteger)) return "has no kernel for plain integers";
  if (node.output().dtype == dtype) return std::nullopt;
  return format("has no kernel from {} to {}", dtype, node.output().dtype);
}

}  // namespace opencl

std::shared_ptr<const Backend> open_plugin_backend(const PluginSettings& settings) {
  return std::make_shared<opencl::OpenclBackend>(settings);
}

}  // namespace plait
