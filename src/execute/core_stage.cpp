// Runs control flow, and the reads and writes of variables.

#include <array>

#include "execute/runner.h"

namespace plait {
namespace {

bool is_true(const Argument& condition, const Operation& operation) {
  if (product(condition.shape) != 1) {
    fail(ErrorCode::run_failed, "{}: the condition has the shape {}; expected one value", operation,
         condition.shape);
  }
  return *condition.data != std::byte{0};
}

class IfStage final : public StageRunner {
 public:
  IfStage(Runner& runner, const Operation& operation)
      : runner_(runner),
        operation_(operation),
        arguments_(operation.inputs.size()),
        own_(operation.outputs.size()),
        results_(operation.outputs.size()) {}

  void run(Scope& scope) override {
    const If& branches = *operation_.as<If>();
    const std::vector<TensorId>& outputs = operation_.outputs;
    runner_.count_iteration(operation_);
    scope.gather(operation_.inputs, arguments_);
    for (size_t i = 0; i < outputs.size(); ++i)
      results_[i] = &scope.destination(outputs[i], own_[i]);
    runner_.call(is_true(arguments_[0], operation_) ? branches.then_graph : branches.else_graph,
                 std::span(arguments_).subspan(1), results_);
    for (size_t i = 0; i < outputs.size(); ++i) scope[outputs[i]] = results_[i]->argument();
  }

  bool calls_graphs() const override { return true; }

 private:
  Runner& runner_;
  const Operation& operation_;
  std::vector<Argument> arguments_;
  std::vector<Result> own_;
  std::vector<Result*> results_;
};

// The body writes two sets of results by turns, reading the other. A value that it passes through
// unchanged, such as the sequence that it walks, is never copied.
class WhileStage final : public StageRunner {
 public:
  WhileStage(Runner& runner, const Operation& operation)
      : runner_(runner),
        operation_(operation),
        loop_(*operation.as<While>()),
        carried_(operation.inputs.size()),
        storage_(2 * carried_.size()) {
    const Graph& body = runner.source().model().graphs[loop_.body];
    for (size_t i = 0; i < storage_.size(); ++i) {
      const bool changes = body.outputs[i / 2] != body.inputs[i / 2];
      results_[i % 2].push_back(changes ? &storage_[i] : nullptr);
    }
  }

  void run(Scope& scope) override {
    scope.gather(operation_.inputs, carried_);
    const Clock::time_point start = Clock::now();
    for (size_t turn = 0; goes_on(); turn ^= 1) {
      runner_.count_iteration(operation_);
      runner_.check_loop_time(operation_, start);
      runner_.call(loop_.body, carried_, results_[turn]);
      for (size_t i = 0; i < carried_.size(); ++i) {
        if (const Result* next = results_[turn][i]) carried_[i] = next->argument();
      }
    }
    for (size_t i = 0; i < carried_.size(); ++i) scope[operation_.outputs[i]] = carried_[i];
  }

  bool calls_graphs() const override { return true; }

 private:
  bool goes_on() {
    runner_.call(loop_.condition, carried_, std::array{&condition_});
    return is_true(condition_.argument(), operation_);
  }

  Runner& runner_;
  const Operation& operation_;
  const While& loop_;
  std::vector<Argument> carried_;
  std::vector<Result> storage_;
  std::array<std::vector<Result*>, 2> results_;
  Result condition_;
};

}  // namespace

std::unique_ptr<StageRunner> control_stage(Runner& runner, const Operation& operation) {
  if (operation.as<If>() != nullptr) return std::make_unique<IfStage>(runner, operation);
  return std::make_unique<WhileStage>(runner, operation);
}

}  // namespace plait
