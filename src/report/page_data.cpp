#include "report/page_data.h"

#include "report/arena_map.h"
#include "report/printable.h"
#include "report/steps.h"
#include "report/wiring.h"
#include "runtime/explain.h"
#include "runtime/known_shapes.h"

namespace plait {
namespace {

using UnknownShapes = IdVector<TensorId, bool>;  // empty for a Plan, whose shapes are exact

Json describe_tensor(const Tensor& tensor, bool has_shape = true) {
  Json::Members members = {{"name", printable(tensor.name)},
                           {"type", has_shape ? to_string(tensor) : format("{}[?]", tensor.dtype)}};
  if (tensor.is_constant()) members.emplace_back("constant_bytes", tensor.bytes());
  if (tensor.open_shape) members.emplace_back("is_open", 1);
  return Json::object(members);
}

Json describe_tensors(const Graph& graph, const std::vector<TensorId>& ids,
                      const UnknownShapes& unknown = {}) {
  return Json::array(ids, [&](TensorId id) {
    return describe_tensor(graph.tensors[id], !unknown.contains(id) || !unknown[id]);
  });
}

// Each once, and without those that a box both writes and reads.
std::vector<TensorId> outer_operands(const std::vector<TensorId>& side,
                                     const std::vector<TensorId>& other_side) {
  std::set<TensorId> seen(other_side.begin(), other_side.end());
  std::vector<TensorId> outer;
  for (const TensorId id : side) {
    if (id != kAbsent && seen.insert(id).second) outer.push_back(id);
  }
  return outer;
}

// The boxes, each with its `members`, and then the graph's inputs and outputs.
Json describe_nodes(const Graph& graph, std::vector<Json::Members> members,
                    std::vector<Terminals> ports, const UnknownShapes& unknown = {}) {
  for (const TensorId id : graph.inputs) {
    members.push_back({{"terminal", "input"}});
    ports.push_back({.outputs = {id}});
  }
  for (const TensorId id : graph.outputs) {
    members.push_back({{"terminal", "output"}});
    ports.push_back({.inputs = {id}});
  }
  const auto sources = sources_of(graph, ports);
  for (size_t i = 0; i < ports.size(); ++i) {
    const auto& [inputs, outputs] = ports[i];
    members[i].emplace_back("sources", Json::array(sources[i]));
    members[i].emplace_back("inputs",
                            describe_tensors(graph, outer_operands(inputs, outputs), unknown));
    members[i].emplace_back("outputs",
                            describe_tensors(graph, outer_operands(outputs, inputs), unknown));
  }
  return Json::array(members, Json::object);
}

Json describe_calls(const Graph& graph) {
  std::vector<Json> calls;
  for (const Operation& operation : graph.operations) {
    const Json caller = operation.origins.empty() ? Json() : Json(operation.origins[0].index);
    const auto add = [&](const char* role, GraphId callee) {
      calls.push_back(
          Json::object({{"operator", caller}, {"role", role}, {"graph", index_of(callee)}}));
    };
    if (const auto* branch = operation.as<If>()) {
      add("then branch", branch->then_graph);
      add("else branch", branch->else_graph);
    } else if (const auto* loop = operation.as<While>()) {
      add("condition", loop->condition);
      add("body", loop->body);
    } else if (const auto* scan = operation.as<Scan>()) {
      add("body", scan->body);
    }
  }
  for (const GraphId initializer : graph.initializers) {
    calls.push_back(Json::object({{"role", "initializer"}, {"graph", index_of(initializer)}}));
  }
  return Json::array(calls);
}

// Those that it ran at, or else those that the file declares. None if only its caller knows them.
std::vector<Shape> input_shapes(const Model& model, GraphId id, const Survey& survey) {
  std::vector<Shape> shapes;
  if (id == survey.graph && !survey.inputs.empty()) {
    for (const Tensor& input : survey.inputs) shapes.push_back(input.shape);
  } else if (id == GraphId::main ||
             std::ranges::count(model.signatures, id, &Signature::graph) > 0) {
    const Graph& graph = model.graphs[id];
    for (const TensorId input : graph.inputs) shapes.push_back(graph.tensors[input].shape);
  }
  return shapes;
}

Json describe_graph(const Model& model, GraphId id, const Survey& survey) {
  const auto [graph, unknown] = with_known_shapes(model, id, input_shapes(model, id, survey));
  std::vector<Json::Members> members;
  std::vector<Terminals> ports;
  for (auto& [index, operands] : ports_of_operators(graph)) {
    members.push_back({{"operator", index}});
    ports.push_back(std::move(operands));
  }
  return Json::object(
      {{"nodes", describe_nodes(graph, std::move(members), std::move(ports), unknown)},
       {"calls", describe_calls(graph)}});
}

Json describe_arena(const Plan& plan, const ArenaMap& arena, const Backends& backends) {
  constexpr const char* kKinds[] = {"tensors", "scratch", "thread scratch"};
  const auto describe_block = [&](const ArenaBlock& block) {
    return Json::object({{"holds", kKinds[index_of(block.kind)]},
                         {"offset", block.offset},
                         {"bytes", block.bytes},
                         {"steps", Json::array(block.steps)},
                         {"tensors", describe_tensors(*plan.graph, block.tensors)}});
  };
  const bool is_host = arena.space == SpaceId::host;
  return Json::object({{"space", is_host ? "host" : backends[owner_of(arena.space)]->info().name},
                       {"bytes", arena.bytes},
                       {"blocks", Json::array(arena.blocks, describe_block)}});
}

std::set<int> operators_in(const Graph& graph) {
  std::set<int> indices;
  for (const Operation& operation : graph.operations) {
    for (const Origin& origin : operation.origins) indices.insert(origin.index);
  }
  return indices;
}

Json describe_fate(const OperatorFate& fate) {
  return Json::object({{"index", fate.origin.index},
                       {"type", printable(fate.origin.name)},
                       {"backend", fate.backend},
                       {"reason", printable(fate.reason)}});
}

Json describe_backend(const std::shared_ptr<const Backend>& backend) {
  const BackendInfo info = backend->info();
  return Json::object({{"name", info.name}, {"device", printable(info.device)}});
}

Json describe_signature(const Signature& signature) {
  return Json::object({{"key", printable(signature.key)}, {"graph", index_of(signature.graph)}});
}

Json describe_timed_plan(const TimedPlan& plan) {
  return Json::object(
      {{"plan", plan.description}, {"step_ms", Json::array(plan.step_ms)}, {"calls", plan.calls}});
}

Json describe_run(const Survey& survey) {
  const auto describe_input = [](const Tensor& input) { return describe_tensor(input); };
  return Json::object({{"graph", index_of(survey.graph)},
                       {"inputs", Json::array(survey.inputs, describe_input)},
                       {"given_inputs", survey.given_inputs},
                       {"failure", printable_message(survey.failure)},
                       {"runs", survey.runs},
                       {"median_ms", survey.median_ms}});
}

}  // namespace

Json describe_plan(const Plan& plan, const Backends& backends) {
  std::vector<Json::Members> members;
  std::vector<Terminals> ports;
  for (const PlannedStep& step : plan.steps) {
    const StepInfo& info = step.info();
    const StepSummary summary = StepSummary::of(plan, step, backends);
    const auto index = [](const Origin& origin) { return origin.index; };
    members.push_back({{"operators", Json::array(summary.operators, index)},
                       {"type", printable(summary.type())},
                       {"is_transfer", summary.is_transfer},
                       {"kernel", printable(summary.kernel)},
                       {"backend", summary.backend},
                       {"multiply_adds", info.multiply_adds}});
    ports.push_back({info.inputs, info.outputs});
  }
  const auto arena = [&](const ArenaMap& map) { return describe_arena(plan, map, backends); };
  return Json::object({{"nodes", describe_nodes(*plan.graph, std::move(members), std::move(ports))},
                       {"operators", Json::array(operators_in(*plan.graph))},
                       {"arenas", Json::array(map_arenas(plan, backends), arena)}});
}

Json page_data(const std::string& name, const Model& model, const Program& program,
               const Survey& survey) {
  const auto graph = [&](GraphId id) { return describe_graph(model, id, survey); };
  const auto predicted_us = program.predicted_us();
  return Json::object({{"name", printable(name)},
                       {"format", model.format},
                       {"executor", to_string(program.executor())},
                       {"threads", program.pool().threads()},
                       {"predicted_ms", predicted_us ? Json(*predicted_us / 1000) : Json()},
                       {"packed_weight_bytes", program.packed_weight_bytes()},
                       {"backends", Json::array(program.backends(), describe_backend)},
                       {"signatures", Json::array(model.signatures, describe_signature)},
                       {"operators", Json::array(explain(model, program), describe_fate)},
                       {"graphs", Json::array(model.graphs.ids(), graph)},
                       {"run", describe_run(survey)},
                       {"plans", Json::array(survey.plans, describe_timed_plan)}});
}

}  // namespace plait
