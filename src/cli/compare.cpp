// plait compare: each layer against the reference back end.
#include "report/comparison/compare.h"

#include <map>

#include "command.h"
#include "input/inputs.h"
#include "text.h"
#include "timing/trace.h"

namespace plait::cli {
namespace {

Json deviation_json(const Deviation& deviation, const Json::Members& more = {}) {
  Json::Members members = {{"error", deviation.error},
                           {"unit", deviation.in_steps ? "steps" : "relative"},
                           {"detail", deviation.detail}};
  members.insert(members.end(), more.begin(), more.end());
  return Json::object(members);
}

Json judgement_json(const Judgement& judgement) {
  return deviation_json(judgement.deviation, {{"allowed", judgement.allowed},
                                              {"verdict", to_string(judgement.finding)},
                                              {"reason", judgement.excuse}});
}

Json layer_result_json(const LayerResult& layer) {
  Json::Members members = layer.step.json();
  members.insert(
      members.end(),
      {{"name", layer.name},
       {"runs", layer.runs},
       {"alone", judgement_json(layer.alone)},
       {"accumulated", layer.accumulated ? deviation_json(*layer.accumulated) : Json()}});
  return Json::object(members);
}

Json output_result_json(const OutputResult& output) {
  return Json::object({{"name", output.name},
                       {"rewritten", judgement_json(output.rewritten)},
                       {"accumulated", judgement_json(output.accumulated)}});
}

Json comparison_json(const Comparison& comparison) {
  const auto origin_json = [](const Origin& origin) {
    return Json::object({{"index", origin.index}, {"type", origin.name}});
  };
  const LayerResult* bad = comparison.first_bad_layer();
  const std::string fault = comparison.fault();
  return Json::object({{"fault", fault.empty() ? Json() : Json(fault)},
                       {"first_bad_layer", bad != nullptr ? layer_result_json(*bad) : Json()},
                       {"layers", Json::array(comparison.layers, layer_result_json)},
                       {"outputs", Json::array(comparison.outputs, output_result_json)},
                       {"not_compared", Json::array(comparison.not_compared, origin_json)}});
}

std::string remark_on(const Judgement& judgement) {
  if (judgement.finding == Finding::unjudged) return format("unjudged: {}", judgement.excuse);
  return judgement.finding == Finding::bad ? "BAD" : "";
}

void print_layer_results(const std::vector<LayerResult>& layers) {
  std::vector<Row> rows = {{"alone", "accumulated", "back end", "layer", "kernel", "output", ""}};
  for (const LayerResult& layer : layers) {
    rows.push_back({to_string(layer.alone.deviation),
                    layer.accumulated ? to_string(*layer.accumulated) : "-", layer.step.backend,
                    layer.step.title(), layer.step.kernel, to_string(layer.step.shape),
                    remark_on(layer.alone)});
  }
  print_line("Each layer's error against reference:");
  print_table(">><<<<<", std::move(rows));
}

void print_output_results(const Comparison& comparison) {
  std::vector<Row> rows = {{"rewritten", "accumulated", "output", ""}};
  for (const auto& [name, rewritten, accumulated] : comparison.outputs) {
    rows.push_back({to_string(rewritten.deviation),
                    comparison.failure.empty() ? to_string(accumulated.deviation) : "-", name,
                    remark_on(accumulated.finding > rewritten.finding ? accumulated : rewritten)});
  }
  print_line("Each output's error against reference without rewrites:");
  print_table(">><<", std::move(rows));
}

void print_not_compared(const std::vector<Origin>& operators) {
  std::map<std::string, int> counts;
  for (const Origin& origin : operators) ++counts[origin.name];
  std::vector<std::string> types;
  types.reserve(counts.size());
  for (const auto& [type, count] : counts) types.push_back(format("{} x{}", type, count));
  if (!types.empty()) print_line("In no layer, so not compared alone: {}", join(types));
}

void print_comparison(const Comparison& comparison) {
  print_layer_results(comparison.layers);
  print_output_results(comparison);
  print_not_compared(comparison.not_compared);
  if (!comparison.failure.empty()) print_line("A whole run fails: {}", comparison.failure);
  if (comparison.fault().empty()) print_line("No layer or output is bad.");
}

class Compare final : public Command {
 public:
  const char* name() const override { return "compare"; }
  const char* summary() const override {
    return "Check each layer against the reference back end; inputs not given are random";
  }

  void declare(Flags& flags) override {
    inputs_.declare(flags, model_);
    flags.push_back({"--tolerance", "E", "The relative error allowed in floats; default 1e-4",
                     [this](const std::string& error) { set_tolerance(parse_number(error)); }});
    flags.push_back(
        {"--invokes", "N", "Run N times in one session, so that state carries over",
         [this](const std::string& count) { experiment_.invokes = parse_count(count); }});
    flags.push_back(switch_flag("--json", "Print JSON", json_));
    model_.declare(flags);
  }

  void execute() override {
    const Model model = with_repeating_draws(model_.load(inputs_.signature));
    const auto program = compile(model, model_.options);
    Session session(program);
    const std::vector<Input> inputs = bind_inputs(session, inputs_, MissingInputs::randomize);
    experiment_.signature = inputs_.signature;
    for (const Input& input : inputs)
      experiment_.inputs.push_back({input.shape, input.data.data()});

    const Comparison comparison = compare(model, program, experiment_);
    json_ ? print_line("{}", comparison_json(comparison)) : print_comparison(comparison);
    if (!model_.trace_path.empty() && comparison.failure.empty()) {
      trace_runs(*program, session, 1, model_.trace_path);
    }
    const std::string fault = comparison.fault();
    if (!fault.empty()) fail(ErrorCode::run_failed, "{}", fault);
  }

 private:
  void set_tolerance(double tolerance) {
    if (tolerance < 0 || tolerance >= 1) {
      fail(ErrorCode::invalid_argument, "expected at least 0 and less than 1; got {}", tolerance);
    }
    experiment_.tolerance = tolerance;
  }

  ModelArguments model_;
  InputArguments inputs_;
  Experiment experiment_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<Compare>(); }

}  // namespace plait::cli
