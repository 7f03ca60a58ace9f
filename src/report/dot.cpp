#include "report/dot.h"

#include <array>
#include <map>
#include <set>

#include "report/printable.h"
#include "report/steps.h"
#include "report/wiring.h"
#include "runtime/explain.h"

namespace plait {
namespace {

constexpr std::array kColours{"#a6cee3", "#fdbf6f", "#b2df8a", "#cab2d6", "#fb9a99", "#ffff99"};
constexpr const char* kPreamble =
    "digraph plait {\n  fontname=Helvetica;\n"
    "  node [fontname=Helvetica, shape=box, style=filled, fillcolor=white];\n";
constexpr const char* kFoldedColour = "#e8e8e8";

// Quoted, and safe from the escapes and entities that Graphviz reads in a label.
std::string label(std::initializer_list<std::string> lines) {
  constexpr size_t kLongest = 80;
  std::vector<std::string> escaped;
  for (const std::string& line : lines) {
    std::string& text = escaped.emplace_back();
    const std::string_view shown = first_characters(line, kLongest);
    for (const char c : printable(shown)) {
      if (c == '"' || c == '\\') text += '\\';
      text += c == '&' ? "&amp;" : std::string(1, c);
    }
    if (shown.size() < line.size()) text += "...";
  }
  return format("label=\"{}\"", join(escaped, "\\n"));
}

struct Box {
  std::string attributes;
  Terminals ports;
};

std::set<TensorId> constants_read(const Graph& graph, const std::vector<Box>& boxes) {
  std::set<TensorId> constants;
  for (const Box& box : boxes) {
    for (const TensorId id : box.ports.inputs) {
      if (id != kAbsent && graph.tensors[id].is_constant()) constants.insert(id);
    }
  }
  return constants;
}

void add_terminals(const Graph& graph, Constants constants, std::vector<Box>& boxes) {
  const auto terminal = [&](TensorId id) {
    return label({graph.tensors[id].name, to_string(graph.tensors[id])}) + ", shape=ellipse";
  };
  if (constants == Constants::shown) {
    for (const TensorId id : constants_read(graph, boxes)) {
      boxes.push_back({terminal(id) + ", style=dashed", {.outputs = {id}}});
    }
  }
  for (const TensorId id : graph.inputs) boxes.push_back({terminal(id), {.outputs = {id}}});
  for (const TensorId id : graph.outputs) boxes.push_back({terminal(id), {.inputs = {id}}});
}

std::string cluster(const char* name, const char* title, const Graph& graph, std::vector<Box> boxes,
                    Constants constants = Constants::hidden) {
  add_terminals(graph, constants, boxes);
  std::vector<Terminals> ports(boxes.size());
  std::ranges::transform(boxes, ports.begin(), &Box::ports);
  const auto sources = sources_of(graph, ports);
  std::string text = format("  subgraph cluster_{} {{\n    {};\n", name, label({title}));
  for (size_t i = 0; i < boxes.size(); ++i) {
    text += format("    {}{} [{}];\n", name, i, boxes[i].attributes);
    for (const size_t source : sources[i])
      text += format("    {0}{1} -> {0}{2};\n", name, source, i);
  }
  return text + "  }\n";
}

// Gives each back end a colour, and remembers those asked for.
class Legend {
 public:
  explicit Legend(const Backends& backends) {
    for (const auto& backend : backends) names_.push_back(backend->info().name);
  }

  // An empty name stands for an operator that was folded away.
  std::string fill(const std::string& backend) {
    const size_t index = std::ranges::find(names_, backend) - names_.begin();
    const char* colour = backend.empty() ? kFoldedColour : kColours[index % kColours.size()];
    return used_[backend.empty() ? "folded away" : backend] = format("fillcolor=\"{}\"", colour);
  }

  std::vector<Box> boxes() const {
    std::vector<Box> boxes;
    boxes.reserve(used_.size());
    for (const auto& [name, fill] : used_) boxes.push_back({format("{}, {}", label({name}), fill)});
    return boxes;
  }

 private:
  std::vector<std::string> names_;
  std::map<std::string, std::string> used_;
};

// `styles` has more attributes for some operators, by index.
std::string operator_cluster(const Model& model, std::map<int, std::string> styles,
                             Constants constants) {
  std::vector<Box> boxes;
  std::map<int, Terminals> ports = ports_of_operators(model.main());
  for (const Origin& origin : model.operators) {
    if (origin.subgraph != 0) continue;
    boxes.push_back({label({title_of(origin)}) + styles[origin.index], ports[origin.index]});
  }
  return cluster("file", "the file's operators", model.main(), boxes, constants);
}

std::vector<Box> step_boxes(const Plan& plan, const Backends& backends, Legend& legend) {
  std::vector<Box> boxes;
  for (const PlannedStep& planned : plan.steps) {
    const StepSummary step = StepSummary::of(plan, planned, backends);
    const std::string text = label({step.title(), format("{} {}", step.kernel, step.shape)});
    boxes.push_back({format("{}, {}{}", text, legend.fill(step.backend),
                            step.is_transfer ? ", style=\"filled,dashed,rounded\"" : ""),
                     {planned.info().inputs, planned.info().outputs}});
  }
  return boxes;
}

}  // namespace

std::string draw(const Model& model, const Program& program, Constants constants) {
  Legend legend(program.backends());
  std::map<int, std::string> fills;
  for (const OperatorFate& fate : explain(model, program)) {
    if (fate.origin.subgraph == 0) fills[fate.origin.index] = ", " + legend.fill(fate.backend);
  }
  std::string text = kPreamble + operator_cluster(model, fills, constants);
  if (const auto& plan = program.declared_plan()) {
    text += cluster("plan", "the plan's steps", *plan->graph,
                    step_boxes(*plan, program.backends(), legend), constants);
  } else {
    text += cluster("plan", "the plan's steps", {}, {{label({"depend on the inputs"})}});
  }
  return text + cluster("legend", "back ends", {}, legend.boxes()) + "}\n";
}

std::string draw(const Model& model, Constants constants) {
  return kPreamble + operator_cluster(model, {}, constants) + "}\n";
}

}  // namespace plait
