// Runs the reads and writes of variables.

#include "execute/runner.h"

namespace plait {
namespace {

// A read copies the value, which a later assignment must not change.
class VariableStage final : public StageRunner {
 public:
  VariableStage(Runner& runner, const Operation& operation)
      : variables_(runner.variables()), memory_(runner.memory()), operation_(operation) {}

  void run(Scope& scope) override {
    with_context([&] { return to_string(operation_); }, [&] { access(scope); });
  }

 private:
  void access(Scope& scope) {
    const Node node = scope.graph().node(operation_);
    const Argument& handle = scope[node.input_id(0)];
    if (operation_.as<AssignVariable>() != nullptr) {
      return variables_.assign(handle, node.input(1), scope[node.input_id(1)]);
    }
    Result& result = scope.destination(node.output_id(), value_);
    result.assign(node.output(), variables_.read(handle, node.output().dtype), memory_);
    scope[node.output_id()] = result.argument();
  }

  Variables& variables_;
  const MemoryBudget& memory_;
  const Operation& operation_;
  Result value_;
};

}  // namespace

std::unique_ptr<StageRunner> core_stage(Runner& runner, const Operation& operation) {
  if (operation.is_one_of<If, While, Scan>()) return control_stage(runner, operation);
  return std::make_unique<VariableStage>(runner, operation);
}

}  // namespace plait
