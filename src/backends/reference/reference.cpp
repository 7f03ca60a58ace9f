#include "backends/reference/reference.h"

#include "backends/host/custom_step.h"
#include "backends/reference/families.h"

namespace plait::reference {
namespace {

void run_operation(const Graph& graph, const Operation& operation, const Frame& frame,
                   Scratch& scratch, const Cancellation& cancellation) {
  const Call call(graph.node(operation), frame, scratch, cancellation);
  const auto run = [&]<class Op>(const Op& op) {
    if constexpr (!std::is_same_v<Op, Custom> && !requires { Op::kInCore; }) evaluate(op, call);
  };
  with_context([&] { return to_string(operation); },
               [&] { std::visit(run, operation.attributes); });
}

int64_t multiply_adds_of(const Graph& graph, const Operation& operation) {
  const auto count = [&](const auto& op) -> int64_t {
    if constexpr (requires(const Node& node) { op.geometry(node).multiply_adds(); }) {
      return op.geometry(graph.node(operation)).multiply_adds();
    }
    return 0;
  };
  return std::visit(count, operation.attributes);
}

// These kernels never read an element again once they have written the one at its index.
std::vector<TensorId> overwritable_inputs(const Graph& graph, const Operation& operation) {
  if (operation.updates_in_place()) return {operation.inputs[0]};
  if (!operation.is_one_of<Unary, Binary, Convert, Softmax>()) return {};
  const size_t bytes = graph.tensors[operation.outputs[0]].bytes();
  std::vector<TensorId> inputs = operation.inputs;
  std::erase_if(inputs, [&](TensorId input) { return graph.tensors[input].bytes() != bytes; });
  return inputs;
}

// Reads shapes from the graph as it runs, which is what lets an eager operation change them.
class ReferenceTask final : public Task {
 public:
  ReferenceTask(const Graph& graph, const Operation& operation, const Frame& frame,
                const MemoryBudget& memory)
      : graph_(graph), operation_(operation), frame_(frame), scratch_{memory} {}

  void run(Crew& crew) override {
    run_operation(graph_, operation_, frame_, scratch_, crew.cancellation());
  }

 private:
  const Graph& graph_;
  const Operation& operation_;
  Frame frame_;
  Scratch scratch_;
};

class ReferenceStep final : public Step {
 public:
  ReferenceStep(const Graph& graph, OperationId id, const MemoryBudget& memory)
      : graph_(graph), operation_(graph.operations[id]), memory_(memory) {
    info = StepInfo::of(graph, id, "reference");
    info.reads_lengths = true;
    if (operation_.may_run_eagerly()) return;  // its shapes may not be known yet
    info.multiply_adds = multiply_adds_of(graph, operation_);
    info.overwritable = overwritable_inputs(graph, operation_);
    info.reads_lengths = !operation_.is_one_of<Binary>();  // what broadcasts cannot be overwritten
    info.pieces = pieces_of(graph, operation_);
  }

  std::unique_ptr<Task> bind(const Frame& frame, Queue& /*queue*/) const override {
    return std::make_unique<ReferenceTask>(graph_, operation_, frame, memory_);
  }

 private:
  const Graph& graph_;
  const Operation& operation_;
  const MemoryBudget& memory_;
};

class ReferenceBackend final : public Backend {
 public:
  BackendInfo info() const override { return {"reference", "plain loops on one core"}; }

  std::optional<std::string> refusal(const Graph& /*graph*/,
                                     const Operation& /*operation*/) const override {
    return std::nullopt;
  }

  Steps compile(const Partition& partition, const CompileContext& context) const override {
    Steps steps;
    for (const OperationId id : partition.operations) {
      const bool is_custom = partition.graph.operations[id].as<Custom>() != nullptr;
      steps.push_back(is_custom
                          ? custom_step(partition.graph, id, context)
                          : std::make_unique<ReferenceStep>(partition.graph, id, context.memory));
    }
    return steps;
  }
};

}  // namespace

std::shared_ptr<const Backend> make_backend() { return std::make_shared<ReferenceBackend>(); }

std::vector<SharedBytes> ConstantEvaluator::operator()(const Graph& graph,
                                                       const Operation& operation) const {
  if (buffers_.size() < graph.tensors.size()) buffers_ = Buffers(graph.tensors.size());
  for (const TensorId input : operation.inputs) {
    if (input == kAbsent) continue;
    buffers_[input].host = const_cast<std::byte*>(graph.tensors[input].constant.data());
  }
  std::vector<SharedBytes> results;
  for (const TensorId output : operation.outputs) {
    ChargedBytes bytes = memory_.allocate(graph.tensors[output].bytes(), "a folded constant");
    buffers_[output].host = bytes.data();
    results.push_back(std::move(bytes).share());
  }
  Scratch scratch{memory_};
  if (std::ranges::any_of(results, &SharedBytes::size))
    run_operation(graph, operation, Frame(buffers_, {}), scratch, kNeverCancelled);
  return results;
}

}  // namespace plait::reference
