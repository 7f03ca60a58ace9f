#include "schedule/units.h"

#include <map>

#include "graph/stage_kinds.h"

namespace plait {
namespace {

// Only what bears on the time.
template <class Op>
std::string describe_attributes(const Op& op) {
  std::string text = Op::kName;
  if constexpr (requires { op.kind; }) text += format(".{}", index_of(op.kind));
  if constexpr (requires { int64_t{op.axis}; }) text += format(" axis {}", op.axis);
  if constexpr (requires { int64_t{op.height}; }) text += format(" {}x{}", op.height, op.width);
  if constexpr (requires { op.window.height; }) {
    for (const WindowAxis& axis : {op.window.height, op.window.width}) {
      text += format(" s{}d{}", axis.stride, axis.dilation);
    }
  }
  return text;
}

std::string describe_operand(const Node& node, const Operation& operation, size_t i) {
  if (!node.has_input(i)) return "-";
  const Tensor& tensor = node.input(i);
  if (!tensor.is_constant()) {
    return format("{}[..{}]", tensor.dtype, tensor.rank() > 0 ? tensor.shape.back() : 1);
  }
  const bool is_short_list = operation.is_shape_operand(i) && tensor.elements() <= kMaxRank;
  return is_short_list ? to_string(node.integers(i)) : to_string(tensor);
}

std::string describe(const Graph& graph) {
  std::vector<std::string> operations;
  for (const Operation& operation : graph.operations) {
    const Node node = graph.node(operation);
    std::vector<std::string> operands;
    for (size_t i = 0; i < node.input_count(); ++i) {
      operands.push_back(describe_operand(node, operation, i));
    }
    const std::string name =
        std::visit([](const auto& op) { return describe_attributes(op); }, operation.attributes);
    operations.push_back(format("{}({}) {}", name, join(operands),
                                node.output_count() > 0 ? to_string(node.output().dtype) : ""));
  }
  return join(operations, " + ");
}

Unit make_unit(const Graph& graph, const Uses& uses, std::vector<OperationId> operations) {
  Unit unit{operations, excerpt(graph, uses, operations)};
  const Graph& part = unit.part.graph;
  unit.kind = describe(part);
  for (const auto* edge : {&part.inputs, &part.outputs}) {
    for (const TensorId id : *edge) unit.size += static_cast<int64_t>(part.tensors[id].bytes());
  }
  return unit;
}

}  // namespace

std::vector<Unit> find_units(const DeclaredGraph& declared, const Contenders& contenders,
                             FunctionRef<Groups(BackendId, const Partition&)> groups_on) {
  const Graph& graph = declared.graph;
  const Uses uses(graph);
  std::map<BackendId, std::vector<OperationId>> offered;
  for (const OperationId id : declared.steps) {
    for (const BackendId backend : contenders[id]) offered[backend].push_back(id);
  }
  // An operation joins only its sole reader, so groups that overlap form a tree.
  std::map<OperationId, OperationId> joins;
  for (const auto& [backend, operations] : offered) {
    for (const std::vector<OperationId>& group : groups_on(backend, {graph, uses, operations})) {
      for (const OperationId id : group) {
        const auto reader = uses.sole_reader(graph.operations[id].outputs[0]);
        if (reader && std::ranges::count(group, *reader) > 0 &&
            contenders[*reader] == contenders[id]) {
          joins[id] = *reader;
        }
      }
    }
  }
  IdVector<OperationId, OperationId> lasts(graph.operations.size());
  for (size_t index = lasts.size(); index-- > 0;) {
    const auto joined = joins.find(OperationId(index));
    lasts[OperationId(index)] = joined != joins.end() ? lasts[joined->second] : OperationId(index);
  }
  IdVector<OperationId, std::vector<OperationId>> members(lasts.size());
  std::vector<Unit> units;
  for (const OperationId id : lasts.ids()) {
    members[lasts[id]].push_back(id);
    if (lasts[id] == id) units.push_back(make_unit(graph, uses, std::move(members[id])));
  }
  return units;
}

DeclaredGraph with_declared_shapes(Graph graph, Evaluator evaluate) {
  std::vector<OperationId> steps;
  const auto kinds = find_stage_kinds(graph);
  for (const OperationId id : graph.operations.ids()) {
    const Operation& operation = graph.operations[id];
    if (operation.is_opaque() || !has_constant_shape_operands(graph, operation)) continue;
    const bool can_fold =
        operation.as<ShapeOf>() != nullptr || graph.node(operation).reads_only_constants();
    try {
      infer_outputs(graph, operation);
      if (kinds[id] == StageKind::shape_time && can_fold)
        make_outputs_constant(graph, operation, evaluate);
      const Node node = graph.node(operation);
      const bool is_empty = node.output().elements() == 0 || node.input().elements() == 0;
      if (kinds[id] == StageKind::planned && !is_empty) steps.push_back(id);
    } catch (const Error&) {
      // Open dimensions need not suit it at their declared length. It then goes without a price.
    }
  }
  return {std::move(graph), std::move(steps)};
}

}  // namespace plait
