// plait inspect: what a model takes and gives, where each operator runs, and the memory it needs.
#include "command.h"
#include "import/import.h"
#include "json.h"
#include "runtime/explain.h"
#include "text.h"

namespace plait::cli {
namespace {

struct Inspection {
  const Model& model;
  const Program& program;
  std::vector<OperatorFate> placed;
  std::vector<OperatorFate> folded;
};

Inspection inspect(const Model& model, const Program& program) {
  Inspection inspection{model, program};
  for (OperatorFate& fate : explain(model, program)) {
    (fate.backend.empty() ? inspection.folded : inspection.placed).push_back(std::move(fate));
  }
  return inspection;
}

bool has_one_scale(const Tensor& tensor) { return tensor.quantization.scales.size() == 1; }

Json tensors_json(const Graph& graph, const std::vector<TensorId>& ids) {
  return Json::array(ids, [&](TensorId id) {
    const Tensor& tensor = graph.tensors[id];
    Json::Members members = {{"name", tensor.name},
                             {"dtype", to_string(tensor.dtype)},
                             {"shape", Json::array(tensor.shape)}};
    if (has_one_scale(tensor)) {
      members.emplace_back("scale", tensor.scale());
      members.emplace_back("zero_point", tensor.zero_point());
    }
    return Json::object(members);
  });
}

Json fate_json(const OperatorFate& fate) {
  Json::Members members = {{"index", fate.origin.index}, {"type", fate.origin.name}};
  if (!fate.backend.empty()) members.emplace_back("backend", fate.backend);
  members.emplace_back("reason", fate.reason);
  return Json::object(members);
}

void print_json(const Inspection& inspection) {
  const Graph& graph = inspection.model.graph;
  const Plan* plan = inspection.program.declared_plan().get();
  const Json report = Json::object({
      {"format", inspection.model.format},
      {"inputs", tensors_json(graph, graph.inputs)},
      {"outputs", tensors_json(graph, graph.outputs)},
      {"operations", Json::array(inspection.placed, fate_json)},
      {"folded", Json::array(inspection.folded, fate_json)},
      {"transfers", plan != nullptr ? Json(plan->transfers()) : Json()},
      {"arena_bytes", plan != nullptr ? Json(plan->arena_bytes) : Json()},
      {"arena_lower_bound_bytes", plan != nullptr ? Json(plan->arena_lower_bound) : Json()},
      {"packed_weight_bytes", inspection.program.packed_weight_bytes()},
  });
  print_line("{}", report);
}

void print_section(const char* title, std::string_view alignment, std::vector<Row> rows) {
  if (rows.empty()) return;
  print_line();
  print_line("{}:", title);
  print_table(alignment, std::move(rows));
}

void print_tensors(const char* title, const Graph& graph, const std::vector<TensorId>& ids) {
  std::vector<Row> rows;
  for (const TensorId id : ids) {
    const Tensor& tensor = graph.tensors[id];
    std::vector<std::string> notes;
    if (has_one_scale(tensor)) {
      notes.push_back(format("scale {}, zero point {}", tensor.scale(), tensor.zero_point()));
    }
    if (tensor.open_shape) notes.emplace_back("the file leaves the shape open");
    rows.push_back(
        {std::to_string(rows.size()), tensor.name, to_string(tensor), join(notes, "; ")});
  }
  print_section(title, "><<<", std::move(rows));
}

void print_fates(const char* title, const std::vector<OperatorFate>& fates) {
  std::vector<Row> rows;
  rows.reserve(fates.size());
  for (const auto& [origin, backend, reason] : fates) {
    rows.push_back({std::to_string(origin.index), origin.name, backend, reason});
  }
  print_section(title, "><<<", std::move(rows));
}

void print_text(const Inspection& inspection) {
  const Model& model = inspection.model;
  print_line("{} model; operators: {}", model.format, model.operators.size());
  print_tensors("inputs", model.graph, model.graph.inputs);
  print_tensors("outputs", model.graph, model.graph.outputs);
  print_fates("operators", inspection.placed);
  print_fates("folded away", inspection.folded);

  const Plan* plan = inspection.program.declared_plan().get();
  const std::string arena = plan == nullptr
                                ? "depends on the inputs"
                                : format("{} (lower bound {})", in_bytes(plan->arena_bytes),
                                         in_bytes(plan->arena_lower_bound));
  print_section(
      "memory", "<<",
      {{"arena", arena}, {"packed weights", in_bytes(inspection.program.packed_weight_bytes())}});
}

class Inspect final : public Command {
 public:
  const char* name() const override { return "inspect"; }
  const char* summary() const override { return "Show a model's tensors, placement and memory"; }

  void declare(Flags& flags) override {
    flags.push_back(switch_flag("--json", "Print JSON", json_));
    model_.declare(flags);
  }

  void execute() override {
    const Model model = import_file(model_.path);
    const auto program = compile(model, model_.options);
    (json_ ? print_json : print_text)(inspect(model, *program));
  }

 private:
  ModelArguments model_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> inspect_command() { return std::make_unique<Inspect>(); }

}  // namespace plait::cli
