// Selection: which operations the back end takes, and which driver each one gets.

#include "backends/cpu/cpu.h"

#include "backends/cpu/drivers/drivers.h"
#include "backends/cpu/drivers/element_run.h"
#include "backends/cpu/instruction_sets.h"
#include "backends/cpu/processor.h"
#include "backends/cpu/selection/work_list.h"
#include "backends/host/custom_step.h"

namespace plait::cpu {
namespace {

using cpu::refuse;  // those in drivers.h, which the overloads here would hide

std::unique_ptr<Step> drive(const Custom& /*op*/, const Job& job) {
  return custom_step(job.graph, job.group.main, job.context);
}

template <class Op>
Refusal refuse(const Op& /*op*/, const Node& /*node*/) {
  return "has no kernel for it";
}

Refusal unless_constant(const Node& node, std::initializer_list<size_t> matrices) {
  for (const size_t i : matrices) {
    if (node.has_input(i) && !node.input(i).is_constant()) return "needs constant weights";
  }
  return std::nullopt;
}

Refusal refuse(const Rnn& /*op*/, const Node& node) {
  return unless_constant(node, {Rnn::kWeights, Rnn::kRecurrentWeights});
}
Refusal refuse(const Gru& /*op*/, const Node& node) {
  return unless_constant(node, {Gru::kWeights, Gru::kGateWeights, Gru::kCandidateWeights});
}
Refusal refuse(const Lstm& /*op*/, const Node& node) {
  return unless_constant(node, {Lstm::kWeights, Lstm::kRecurrentWeights, Lstm::kProjection});
}
Refusal refuse(const Svdf& /*op*/, const Node& node) {
  return unless_constant(node, {Svdf::kWeights});
}

// These take any type.
Refusal refuse(const ComplexPart& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse(const Detect& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse(const SuppressBoxes& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse(const SuppressByClass& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse(const TopK& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse(const Custom& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse(const Reshape& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse(const Concat& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse(const Pad& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse(const UpdateSlice& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse(const Gather& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse(const GatherElements& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse(const OneHot& /*op*/, const Node& /*node*/) { return std::nullopt; }
template <Copying Op>
Refusal refuse(const Op& /*op*/, const Node& /*node*/) {
  return std::nullopt;
}
Refusal refuse(const ArgReduce& /*op*/, const Node& /*node*/) { return std::nullopt; }

std::unique_ptr<Step> compile_work(const Work& work) {
  const Job& job = work.job;
  if (work.attention != nullptr) return drive(*work.attention, job);
  if (work.layer != nullptr) return drive(*work.layer);
  if (work.chain != nullptr) return drive(*work.chain);
  if (!job.group.tail.empty() && !job.operation().is_product()) return element_run_step(job);
  const auto compile = [&](const auto& op) -> std::unique_ptr<Step> {
    if constexpr (requires { drive(op, job); }) return drive(op, job);
    fail(ErrorCode::unsupported, "{} has no cpu kernel", job.operation());
  };
  return std::visit(compile, job.operation().attributes);
}

std::string describe(const InstructionSet& set, const Settings& settings) {
  std::string text = format("{}, {}", processor_name(), set.name);
  if (!settings.winograd) text += ", no Winograd";
  if (settings.precision != Precision::float32) text += ", " + to_string(settings.precision);
  return text;
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(InstructionSet set, const Settings& settings)
      : set_(set),
        settings_(settings),
        info_{.name = "cpu", .device = describe(set, settings), .precision = settings.precision} {}

  BackendInfo info() const override { return info_; }

  Refusal refusal(const Graph& graph, const Operation& operation) const override {
    return std::visit([&](const auto& op) { return refuse(op, graph.node(operation)); },
                      operation.attributes);
  }

  Refusal refusal_of_shapes(const Graph& graph, const Operation& operation) const override {
    const auto judge = [&](const auto& op) -> Refusal {
      const Node node = graph.node(operation);
      if constexpr (requires { refuse_shapes(op, node); }) return refuse_shapes(op, node);
      return std::nullopt;
    };
    return std::visit(judge, operation.attributes);
  }

  Groups groups(const Partition& partition, const CompileContext& context) const override {
    const WorkList list(partition, set_, context, settings_);
    Groups groups;
    for (const Work& work : list.items()) groups.push_back(work.operations());
    return groups;
  }

  Steps compile(const Partition& partition, const CompileContext& context) const override {
    const WorkList list(partition, set_, context, settings_);
    Steps steps;
    for (const Work& work : list.items()) steps.push_back(compile_work(work));
    return steps;
  }

 private:
  InstructionSet set_;
  Settings settings_;
  BackendInfo info_;
};

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const InstructionSet& set : usable_instruction_sets()) names.emplace_back(set.name);
  return names;
}

std::shared_ptr<const Backend> make_backend(const InstructionSet& set, const Settings& settings) {
  return std::make_shared<CpuBackend>(set, settings);
}

std::shared_ptr<const Backend> make_backend(std::string_view instruction_set,
                                            const Settings& settings) {
  const std::vector<InstructionSet> sets = usable_instruction_sets();
  if (instruction_set == "baseline") return make_backend(sets.back(), settings);
  for (const InstructionSet& set : sets) {
    if (instruction_set.empty() || instruction_set == set.name) return make_backend(set, settings);
  }
  fail(ErrorCode::invalid_argument, "this machine cannot run the instruction set '{}'; it has {}",
       instruction_set, join(instruction_sets()));
}

std::shared_ptr<const Backend> open_backend(const BackendOptions& options) {
  const Precision precision = precision_in(options);
  return make_backend(value_of(options, "instruction-set"),
                      {.winograd = value_of(options, "winograd") != "off",
                       .precision = precision == Precision::tf32 ? Precision::float32 : precision});
}

}  // namespace plait::cpu
