// Runs the reads and writes of variables.

#include "execute/runner.h"

namespace plait {
namespace {

class VariableStage final : public StageRunner {
 public:
  VariableStage(Runner& runner, const Operation& operation, Access access)
      : variables_(runner.variables()),
        memory_(runner.memory()),
        operation_(operation),
        access_(access) {}

  void run(Scope& scope) override {
    const Node node = scope.graph().node(operation_);
    with_context([&] { return to_string(operation_); },
                 [&] { node.output_count() > 0 ? read(node, scope) : assign(node, scope); });
  }

 private:
  void read(const Node& node, Scope& scope) {
    const Argument& handle = scope[node.input_id(0)];
    Argument& value = scope[node.output_id()];
    if (access_ == Access::in_place) {
      value = {variables_.shape(handle, node.output().dtype)};
      return;
    }
    value = variables_.read(handle, node.output().dtype);
    if (access_ == Access::borrow) return;
    Result& result = scope.destination(node.output_id(), value_);
    result.assign(node.output(), value, memory_);
    value = result.argument();
  }

  void assign(const Node& node, Scope& scope) {
    if (access_ == Access::in_place) return;
    const TensorId value = node.input_id(1);
    variables_.assign(scope[node.input_id(0)], node.input(1), scope[value],
                      access_ == Access::move ? scope.owner(value) : nullptr);
  }

  Variables& variables_;
  const MemoryBudget& memory_;
  const Operation& operation_;
  Access access_;
  Result value_;
};

}  // namespace

std::unique_ptr<StageRunner> variable_stage(Runner& runner, const Operation& operation,
                                            Access access) {
  return std::make_unique<VariableStage>(runner, operation, access);
}

}  // namespace plait
