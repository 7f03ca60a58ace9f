#include "backends/host/custom_step.h"

namespace plait {
namespace {

class CustomTask final : public Task {
 public:
  CustomTask(const CustomRegistry& registry, const Graph& graph, const Operation& operation,
             const Frame& frame)
      : operation_(operation),
        frame_(frame),
        call_(registry, *operation.as<Custom>(), graph.node(operation)) {}

  void run(Crew& /*crew*/) override {
    for (size_t i = 0; i < operation_.inputs.size(); ++i) {
      call_.set_input(i, frame_.data(operation_.inputs[i]));
    }
    for (size_t i = 0; i < operation_.outputs.size(); ++i) {
      call_.set_output(i, frame_.data(operation_.outputs[i]));
    }
    with_context([&] { return to_string(operation_); }, [&] { call_.run(); });
  }

 private:
  const Operation& operation_;
  Frame frame_;
  CustomCall call_;
};

class CustomStep final : public Step {
 public:
  CustomStep(const CustomRegistry& registry, const Graph& graph, OperationId id)
      : registry_(registry), graph_(graph), id_(id) {
    info = StepInfo::of(graph, id, "custom");
  }

  std::unique_ptr<Task> bind(const Frame& frame, Queue& /*queue*/) const override {
    return std::make_unique<CustomTask>(registry_, graph_, graph_.operations[id_], frame);
  }

 private:
  const CustomRegistry& registry_;
  const Graph& graph_;
  OperationId id_;
};

}  // namespace

std::unique_ptr<Step> custom_step(const Graph& graph, OperationId id,
                                  const CompileContext& context) {
  return std::make_unique<CustomStep>(context.custom_ops, graph, id);
}

}  // namespace plait
