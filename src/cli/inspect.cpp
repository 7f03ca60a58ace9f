// plait inspect: what a model takes and gives, where each operator runs, and the memory it needs.
#include <filesystem>

#include "base/file.h"
#include "command.h"
#include "report/dot.h"
#include "report/html.h"
#include "report/json.h"
#include "runtime/explain.h"
#include "text.h"
#include "timing/survey.h"
#include "timing/trace.h"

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

bool has_length(const Dimension& dimension) { return dimension.length.has_value(); }

std::vector<size_t> open_axes(const Tensor& tensor) {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    if ((tensor.fixed_axes.value_or(UINT8_MAX) >> axis & 1) == 0) axes.push_back(axis);
  }
  return axes;
}

// A length, or else a name, or else null.
Json dimension_json(const Dimension& dimension) {
  if (dimension.length) return *dimension.length;
  return dimension.name.empty() ? Json() : Json(dimension.name);
}

Json texts_json(const Texts& texts) {
  Json::Members members;
  for (const auto& [key, text] : texts) members.emplace_back(key, text);
  return Json::object(members);
}

Json tensors_json(const Graph& graph, const std::vector<TensorId>& ids) {
  return Json::array(ids, [&](TensorId id) {
    const Tensor& tensor = graph.tensors[id];
    Json::Members members = {{"name", tensor.name},
                             {"dtype", to_string(tensor.dtype)},
                             {"shape", Json::array(tensor.shape)}};
    if (const std::vector<size_t> axes = open_axes(tensor); !axes.empty()) {
      members.emplace_back("open_axes", Json::array(axes));
    }
    if (const Dimensions dims = dimensions_of(tensor); !std::ranges::all_of(dims, has_length)) {
      members.emplace_back("dims", Json::array(dims, dimension_json));
    }
    if (has_one_scale(tensor)) {
      members.emplace_back("scale", tensor.scale());
      members.emplace_back("zero_point", tensor.zero_point());
    }
    return Json::object(members);
  });
}

std::vector<std::string> names_in_order(const decltype(Signature::inputs)& positions) {
  std::vector<std::string> names;
  for (const auto& [name, position] : positions) {
    names.resize(std::max(names.size(), position + 1));
    names[position] = name;
  }
  return names;
}

Json signature_json(const Signature& signature) {
  return Json::object({{"key", signature.key},
                       {"inputs", Json::array(names_in_order(signature.inputs))},
                       {"outputs", Json::array(names_in_order(signature.outputs))}});
}

Json fate_json(const OperatorFate& fate) {
  Json::Members members = {{"index", fate.origin.index}, {"type", fate.origin.name}};
  if (!fate.backend.empty()) members.emplace_back("backend", fate.backend);
  members.emplace_back("reason", fate.reason);
  return Json::object(members);
}

Json backend_json(const std::shared_ptr<const Backend>& backend) {
  const BackendInfo info = backend->info();
  return Json::object({{"name", info.name}, {"device", info.device}});
}

void print_json(const Inspection& inspection) {
  const Graph& graph = inspection.model.main();
  const Plan* plan = inspection.program.declared_plan().get();
  const auto predicted_us = inspection.program.predicted_us();
  const Json report = Json::object({
      {"format", inspection.model.format},
      {"inputs", tensors_json(graph, graph.inputs)},
      {"outputs", tensors_json(graph, graph.outputs)},
      {"metadata", texts_json(inspection.model.metadata)},
      {"provenance", texts_json(inspection.model.provenance)},
      {"signatures", Json::array(inspection.model.signatures, signature_json)},
      {"operations", Json::array(inspection.placed, fate_json)},
      {"folded", Json::array(inspection.folded, fate_json)},
      {"executor", to_string(inspection.program.executor())},
      {"predicted_ms", predicted_us ? Json(*predicted_us / 1000) : Json()},
      {"backends", Json::array(inspection.program.backends(), backend_json)},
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
    rows.push_back({std::to_string(rows.size()), tensor.name,
                    format("{}[{}]", encoding_name(tensor), join(dimensions_of(tensor))),
                    join(notes, "; ")});
  }
  print_section(title, "><<<", std::move(rows));
}

// A value may be a whole vocabulary, which --json gives.
void print_texts(const char* title, const Texts& texts) {
  constexpr size_t kLongest = 80;
  std::vector<Row> rows;
  for (const auto& [key, text] : texts) {
    if (text.empty()) continue;
    rows.push_back({key, text.size() <= kLongest ? text : format("({} bytes)", text.size())});
  }
  print_section(title, "<<", std::move(rows));
}

void print_signatures(const Model& model) {
  std::vector<Row> rows;
  rows.reserve(model.signatures.size());
  for (const auto& [key, graph, inputs, outputs] : model.signatures) {
    rows.push_back(
        {key, format("({}) -> ({})", join(names_in_order(inputs)), join(names_in_order(outputs)))});
  }
  print_section("signatures", "<<", std::move(rows));
}

void print_fates(const char* title, const std::vector<OperatorFate>& fates) {
  std::vector<Row> rows;
  rows.reserve(fates.size());
  for (const auto& [origin, backend, reason] : fates) {
    rows.push_back({std::to_string(origin.index), origin.name, backend, reason});
  }
  print_section(title, "><<<", std::move(rows));
}

void print_backends(const Backends& backends) {
  std::vector<Row> rows;
  for (const auto& backend : backends) {
    const BackendInfo info = backend->info();
    rows.push_back({info.name, info.device});
  }
  print_section("back ends", "<<", std::move(rows));
}

void print_transfers(const Plan& plan, const Backends& backends) {
  std::vector<Row> rows;
  for (const PlannedStep& step : plan.steps) {
    if (!step.is_transfer()) continue;
    const Tensor& tensor = plan.graph->tensors[step.info().inputs[0]];
    rows.push_back({backends[step.backend]->info().name, step.info().kernel, to_string(tensor),
                    in_bytes(tensor.bytes()), tensor.name});
  }
  print_section("transfers", "<<<><", std::move(rows));
}

void print_plan(const Program& program) {
  const Plan* plan = program.declared_plan().get();
  std::vector<Row> rows = {{"executor", to_string(program.executor())}};
  if (const auto time = program.predicted_us())
    rows.push_back({"predicted", format("{:.4f} ms", *time / 1000)});
  if (plan != nullptr) {
    print_transfers(*plan, program.backends());
    rows.push_back({"steps", std::to_string(plan->steps.size())});
    rows.push_back({"transfers", std::to_string(plan->transfers())});
    rows.push_back({"arena", format("{} (lower bound {})", in_bytes(plan->arena_bytes),
                                    in_bytes(plan->arena_lower_bound))});
  } else {
    rows.push_back({"arena", "depends on the inputs"});
  }
  rows.push_back({"packed weights", in_bytes(program.packed_weight_bytes())});
  print_section("plan", "<<", std::move(rows));
}

void print_text(const Inspection& inspection) {
  const Model& model = inspection.model;
  print_line("{} model; operators: {}", model.format, model.operators.size());
  print_tensors("inputs", model.main(), model.main().inputs);
  print_tensors("outputs", model.main(), model.main().outputs);
  print_texts("provenance", model.provenance);
  print_texts("metadata", model.metadata);
  print_backends(inspection.program.backends());
  print_signatures(model);
  print_fates("operators", inspection.placed);
  print_fates("folded away", inspection.folded);
  print_plan(inspection.program);
}

class Inspect final : public Command {
 public:
  const char* name() const override { return "inspect"; }
  const char* summary() const override { return "Show a model's tensors, placement and memory"; }

  void declare(Flags& flags) override {
    flags.push_back(switch_flag("--json", "Print JSON", json_));
    flags.push_back(path_flag("--dot", "FILE",
                              "Draw the graph before and after lowering, for Graphviz", dot_path_));
    flags.push_back(path_flag("--html", "FILE", "Time the model, and write a page that explains it",
                              html_path_));
    inputs_.declare(flags, model_);
    model_.declare(flags);
  }

  void check_usage() const override { refuse_idle_inputs(); }

  void execute() override {
    const Model model = model_.load(inputs_.signature);
    const auto program = compile(model, model_.options);
    (json_ ? print_json : print_text)(inspect(model, *program));
    if (!dot_path_.empty()) write_file(dot_path_, draw(model, *program));
    if (!html_path_.empty()) write_page(model, program);
    if (!model_.trace_path.empty()) trace_random_run(program, model_.trace_path, inputs_);
  }

 private:
  void refuse_idle_inputs() const {
    if (inputs_.normalization.is_set() && inputs_.files.empty()) {
      fail(ErrorCode::invalid_argument,
           "--normalize, --mean and --std apply to a picture given with --input");
    }
    const bool runs = !html_path_.empty() || !model_.trace_path.empty();
    if (runs || (inputs_.files.empty() && inputs_.signature.empty())) return;
    fail(ErrorCode::invalid_argument,
         "--input and --signature are for a run, which only --html and --trace make");
  }

  void write_page(const Model& model, const std::shared_ptr<const Program>& program) const {
    const Survey survey = survey_runs(program, inputs_);
    std::filesystem::path path(model_.path);
    if (!path.has_filename()) path = path.parent_path();  // a package's folder, with its slash
    write_file(html_path_, html_page(page_data(path.filename(), model, *program, survey)));
    if (survey.failure.empty()) return;
    print_note(
        format("the page has no times, since a run on random inputs failed (see --input): {}",
               survey.failure));
  }

  ModelArguments model_;
  InputArguments inputs_;
  std::string dot_path_;
  std::string html_path_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> inspect_command() { return std::make_unique<Inspect>(); }

}  // namespace plait::cli
