#include "runtime/tuning/verdict.h"

#include <climits>
#include <set>

#include "base/hash.h"
#include "base/text.h"

namespace plait {
namespace {

constexpr std::string_view kFirstLine = "plait placement 1";
constexpr std::string_view kLastLine = "end";

// Made of all that the outcome depends on. Two models that agree in this much but are not the same
// would only share a placement that is valid for both.
std::string file_name(const Compilation& job) {
  const Model& model = job.model;
  const Lineup& lineup = job.resources->lineup;
  std::vector<std::string> facts = {
      format("{} bytes, {}", model.file_bytes, job.resources->pool.description())};
  for (const Origin& origin : model.operators) facts.push_back(origin.name);
  for (const TensorId input : model.main().inputs)
    facts.push_back(to_string(model.main().tensors[input]));
  std::set<std::string> devices;
  for (const BackendId id : IdRange<BackendId>{lineup.listed}) {
    devices.insert(format("{}: {}", lineup.name(id), lineup.all[id]->info().device));
  }
  facts.push_back(join(devices));
  for (const Rule& rule : job.options.rules.list) facts.push_back(rule.text);
  if (job.options.executor) facts.push_back(to_string(*job.options.executor));
  return format("placement-1-{}.tsv", fingerprint(join(facts, "\n")));
}

std::string line_of(Executor executor) { return format("executor\t{}", executor); }

bool read_executor(Verdict& verdict, std::string_view line) {
  for (const Executor executor : {Executor::linear, Executor::dataflow, Executor::parallel}) {
    verdict.executor = executor;
    if (line == line_of(executor)) return true;
  }
  return false;
}

bool read_operator(Verdict& verdict, std::string_view line, const Lineup& lineup) {
  const std::vector<std::string_view> fields = split(line, "\t");
  if (fields.size() != 2 || !lineup.find(fields[1])) return false;
  const auto index = parse_integer(fields[0]);
  return index && *index >= 0 && *index <= INT_MAX &&
         verdict.backends.emplace(*index, fields[1]).second;
}

// A conversion that a rewrite put at the graph's edge goes with the operator next to it.
const Origin* nearest_origin(const Graph& graph, const Uses& uses, const Operation& operation) {
  if (operation.origins.empty() && operation.as<Convert>() != nullptr) {
    std::vector<OperationId> neighbours = uses.readers(operation.outputs[0]);
    if (const auto producer = uses.producer(operation.inputs[0])) neighbours.push_back(*producer);
    for (const OperationId id : neighbours) {
      if (!graph.operations[id].origins.empty()) return graph.operations[id].origins.data();
    }
  }
  return operation.origins.empty() ? nullptr : operation.origins.data();
}

void impose(const Verdict& verdict, const Compilation& job, const Graph& graph,
            Placement& placement) {
  const Lineup& lineup = job.resources->lineup;
  const Uses uses(graph);
  for (const OperationId id : graph.operations.ids()) {
    const Operation& operation = graph.operations[id];
    if (placement[id].is_fixed || job.options.rules.find(operation) != nullptr) continue;
    const Origin* origin = nearest_origin(graph, uses, operation);
    if (origin == nullptr || !verdict.backends.contains(origin->index)) continue;
    const auto backend = lineup.find(verdict.backends.at(origin->index));
    if (!backend || lineup.all[*backend]->refusal(graph, operation)) continue;
    placement[id] = {*backend, "part of the fastest placement that was timed"};
  }
}

}  // namespace

Verdict Verdict::of(const Compilation& job, const Schedule& schedule) {
  Verdict verdict{.executor = schedule.executor};
  for (const GraphId graph : schedule.placements.ids()) {
    const Placement& placement = schedule.placements[graph];
    for (const OperationId id : placement.ids()) {
      const std::vector<Origin>& origins = job.optimized.graphs[graph].operations[id].origins;
      if (origins.empty() || placement[id].is_fixed) continue;
      verdict.backends.emplace(origins[0].index, job.resources->lineup.name(placement[id].backend));
    }
  }
  return verdict;
}

std::optional<Verdict> Verdict::recall(const Compilation& job) {
  const std::string text = job.resources->disk.read(file_name(job)).value_or("");
  const std::vector<std::string_view> lines = split(text, "\n");
  if (lines.size() < 3 || lines.front() != kFirstLine || lines.back() != kLastLine) return {};
  Verdict verdict;
  if (!read_executor(verdict, lines[1])) return std::nullopt;
  for (size_t line = 2; line + 1 < lines.size(); ++line) {
    if (!read_operator(verdict, lines[line], job.resources->lineup)) return std::nullopt;
  }
  return verdict;
}

bool Verdict::remember(const Compilation& job) const {
  std::string text = format("{}\n{}\n", kFirstLine, line_of(executor));
  for (const auto& [index, backend] : backends) text += format("{}\t{}\n", index, backend);
  return job.resources->disk.write(file_name(job), format("{}{}\n", text, kLastLine));
}

Schedule Verdict::apply(const Compilation& job) const {
  Schedule schedule = job.manual_schedule();
  schedule.executor = executor;
  for (const GraphId graph : schedule.placements.ids()) {
    impose(*this, job, job.optimized.graphs[graph], schedule.placements[graph]);
  }
  return schedule;
}

}  // namespace plait
