// Runs branches and loops.

#include <array>

#include "execute/runner.h"
#include "execute/stack.h"
#include "graph/uses.h"

namespace plait {
namespace {

bool is_true(const Argument& condition, const Operation& operation) {
  if (product(condition.shape) != 1) {
    fail(ErrorCode::run_failed, "{}: the condition has the shape {}; expected one value", operation,
         condition.shape);
  }
  return *host_data(condition) != std::byte{0};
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

// Whether the body does nothing with a carried value but write a slice into it, as into a cache.
bool updates_in_place(const Graph& body, const Uses& uses, size_t carried) {
  const std::optional<OperationId> reader = uses.sole_reader(body.inputs[carried]);
  if (!reader) return false;
  const Operation& update = body.operations[*reader];
  return update.updates_in_place() && update.inputs[0] == body.inputs[carried] &&
         update.outputs[0] == body.outputs[carried];
}

// The turns of either kind of loop.
//
// The body writes two sets of results by turns, reading the other. A value that it passes through
// unchanged, such as a sequence that it indexes, is never copied. One that it updates in place has
// a single result, which on the host is copied in the first turn alone.
class LoopTurns {
 public:
  // The body's first `carried` inputs and outputs are the carried values.
  LoopTurns(Runner& runner, const Operation& operation, GraphId body, size_t carried)
      : runner_(runner),
        operation_(operation),
        body_(body),
        carried_(carried),
        storage_(2 * operation.outputs.size()) {
    const Graph& graph = runner.source().model().graphs[body];
    const Uses uses(graph);
    arguments_.resize(graph.inputs.size());
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      const size_t source = i < carried ? i : source_of_item(graph, i);
      const bool is_written = i < carried ? graph.outputs[i] != graph.inputs[i] : source == i;
      const size_t sets = i < carried && updates_in_place(graph, uses, i) ? 1 : 2;
      for (const size_t set : {0, 1})
        results_[set].push_back(is_written ? &storage_[2 * i + set % sets] : nullptr);
      if (i >= carried)
        collected_.push_back({{graph.tensors[graph.outputs[i]], runner.memory()}, source});
    }
  }

  // The body's: the carried values, and then any that the caller sets before each turn.
  std::span<Argument> arguments() { return arguments_; }
  size_t carried() const { return carried_; }
  size_t stacks() const { return collected_.size(); }
  Stack& stack(size_t i) { return collected_[i].stack; }
  TensorId empty_stack(size_t i) const { return std::span(operation_.inputs).last(stacks())[i]; }

  // The caller restarts the stacks.
  void begin(const Scope& scope) {
    scope.gather(std::span(operation_.inputs).first(carried_), arguments_);
    start_ = Clock::now();
    set_ = 0;
  }

  void take_turn() {
    runner_.count_iteration(operation_);
    runner_.check_loop_time(operation_, start_);
    for (const auto& [stack, output] : collected_) {
      const std::span<std::byte> room = stack.room();
      results_[set_][output]->use_callers(room.empty() ? nullptr : room.data(), room.size());
    }
    runner_.call(body_, arguments_, results_[set_]);
    for (size_t i = 0; i < carried_; ++i) {
      if (const Result* next = results_[set_][i]) arguments_[i] = next->argument();
    }
    with_context([&] { return to_string(operation_); }, [&] { collect(); });
    set_ ^= 1;
  }

  void finish(Scope& scope) const {
    const std::vector<TensorId>& outputs = operation_.outputs;
    for (size_t i = 0; i < outputs.size(); ++i) {
      scope[outputs[i]] = i < carried_ ? arguments_[i] : collected_[i - carried_].stack.argument();
    }
  }

 private:
  struct Collected {
    Stack stack;
    size_t output;  // of the body
  };

  // An item that is also the next of a carried value is written once, as that value.
  size_t source_of_item(const Graph& body, size_t output) const {
    for (size_t i = 0; i < carried_; ++i) {
      if (body.outputs[i] == body.outputs[output] && results_[0][i] != nullptr) return i;
    }
    return output;
  }

  void collect() {
    const auto* loop = operation_.as<While>();
    const size_t first_heap = stacks() - (loop != nullptr ? loop->heaps : 0);
    for (size_t i = 0; i < stacks(); ++i) {
      const Argument& item = results_[set_][collected_[i].output]->argument();
      runner_.with_room([&] { i < first_heap ? stack(i).push(item) : stack(i).push_all(item); });
    }
  }

  Runner& runner_;
  const Operation& operation_;
  GraphId body_;
  size_t carried_;
  std::vector<Argument> arguments_;
  std::vector<Result> storage_;
  std::array<std::vector<Result*>, 2> results_;
  std::vector<Collected> collected_;
  Clock::time_point start_;
  size_t set_ = 0;
};

class WhileStage final : public StageRunner {
 public:
  WhileStage(Runner& runner, const Operation& operation, const While& loop)
      : runner_(runner),
        operation_(operation),
        condition_graph_(loop.condition),
        turns_(runner, operation, loop.body, operation.outputs.size() - loop.stacks) {}

  void run(Scope& scope) override {
    turns_.begin(scope);
    for (size_t i = 0; i < turns_.stacks(); ++i)
      turns_.stack(i).restart(scope[turns_.empty_stack(i)]);
    while (goes_on()) turns_.take_turn();
    turns_.finish(scope);
  }

  bool calls_graphs() const override { return true; }

 private:
  bool goes_on() {
    runner_.call(condition_graph_, turns_.arguments(), std::array{&condition_});
    return is_true(condition_.argument(), operation_);
  }

  Runner& runner_;
  const Operation& operation_;
  GraphId condition_graph_;
  LoopTurns turns_;
  Result condition_;
};

class ScanStage final : public StageRunner {
 public:
  ScanStage(Runner& runner, const Operation& operation, const Scan& scan)
      : operation_(operation),
        turns_(runner, operation, scan.body, operation.outputs.size() - scan.stacks),
        sequences_(std::span(operation.inputs).subspan(turns_.carried(), scan.sequences)),
        items_(turns_.arguments().subspan(turns_.carried())),
        item_bytes_(scan.sequences),
        own_(scan.stacks) {}

  void run(Scope& scope) override {
    const int64_t length = point_at_first_items(scope);
    turns_.begin(scope);
    for (size_t i = 0; i < own_.size(); ++i) {
      Result& home = scope.destination(operation_.outputs[turns_.carried() + i], own_[i]);
      turns_.stack(i).restart(scope[turns_.empty_stack(i)], length, home);
    }
    for (int64_t turn = 0; turn < length; ++turn) {
      turns_.take_turn();
      for (size_t i = 0; i < items_.size(); ++i) items_[i].data += item_bytes_[i];
    }
    turns_.finish(scope);
  }

  bool calls_graphs() const override { return true; }

 private:
  // Returns how many items each sequence has.
  int64_t point_at_first_items(Scope& scope) {
    const Shape& first = scope[sequences_[0]].shape;
    for (size_t i = 0; i < sequences_.size(); ++i) {
      const Argument& sequence = scope[sequences_[i]];
      const Shape& shape = sequence.shape;
      if (shape.empty() || shape[0] != first[0]) {
        fail(ErrorCode::run_failed,
             "{}: cannot scan {} along with {}; expected first axes of the same length", operation_,
             shape, first);
      }
      items_[i] = {{shape.begin() + 1, shape.end()}, host_data(sequence)};
      item_bytes_[i] = product(shape, 1) * size_of(scope.graph().tensors[sequences_[i]].dtype);
    }
    return first[0];
  }

  const Operation& operation_;
  LoopTurns turns_;
  std::span<const TensorId> sequences_;
  std::span<Argument> items_;
  std::vector<size_t> item_bytes_;
  std::vector<Result> own_;
};

}  // namespace

std::unique_ptr<StageRunner> control_stage(Runner& runner, const Operation& operation) {
  if (const auto* loop = operation.as<While>())
    return std::make_unique<WhileStage>(runner, operation, *loop);
  if (const auto* scan = operation.as<Scan>())
    return std::make_unique<ScanStage>(runner, operation, *scan);
  return std::make_unique<IfStage>(runner, operation);
}

}  // namespace plait
