#include "export/settled.h"

#include "graph/value.h"
#include "graph/widen.h"

namespace plait {
namespace {

constexpr int64_t kMostUnrolledTurns = 2048;

int64_t turns_of(const Scan& scan, const Node& node) {
  const Shape& sequence = node.input(scan.carried(node)).shape;
  return sequence.empty() ? 0 : sequence[0];
}

// Such as x[:, i].
bool takes_only_single_indices(const StridedSlice& op, const Node& node) {
  if (!node.is_known(3) || (op.ellipsis | op.new_axis | (op.single & op.open_begin)) != 0)
    return false;
  for (int64_t i = 0; i < node.input(3).elements(); ++i) {
    const bool is_whole = ((op.open_begin & op.open_end) >> i & 1) != 0 && node.integer(3, i) == 1;
    if (i >= std::ssize(node.input().shape) || (!is_whole && (op.single >> i & 1) == 0))
      return false;
  }
  return true;
}

// Appends the callee's operations, and returns its outputs.
Values spliced(GraphBuilder& builder, const Graph& callee, const Values& arguments) {
  Graph& graph = builder.graph();
  IdVector<TensorId, TensorId> ids;
  for (const Tensor& tensor : callee.tensors) ids.add(graph.tensors.add(tensor));
  for (size_t i = 0; i < arguments.size(); ++i) ids[callee.inputs[i]] = arguments[i].id();
  for (Operation operation : callee.operations) {
    for (auto* operands : {&operation.inputs, &operation.outputs}) {
      for (TensorId& id : *operands) id = id == kAbsent ? id : ids[id];
    }
    graph.operations.add(std::move(operation));
  }
  Values results;
  for (const TensorId id : callee.outputs) results.emplace_back(builder, ids[id]);
  return results;
}

Values unrolled_scan(const Scan& scan, const Node& node, const Values& inputs, const Graph& body) {
  const size_t carried = scan.carried(node);
  Values values(inputs.begin(), inputs.begin() + carried);
  std::vector<Values> stacks(scan.stacks);
  for (int64_t turn = 0; turn < turns_of(scan, node); ++turn) {
    for (const Value& sequence : std::span(inputs).subspan(carried, scan.sequences)) {
      values.push_back(gathered(sequence, sequence.index(turn)));
    }
    values = spliced(inputs[0].builder(), body, values);
    for (size_t i = 0; i < stacks.size(); ++i)
      stacks[i].push_back(unsqueezed(values[carried + i], {0}));
    values.resize(carried);
  }
  for (size_t i = 0; i < stacks.size(); ++i) {
    values.push_back(stacks[i].empty() ? inputs[carried + scan.sequences + i] : joined(stacks[i]));
  }
  return values;
}

Value slice_as_gathers(const Operation& slice, const Node& node, const Values& inputs) {
  const auto* strided = slice.as<StridedSlice>();
  Value x = inputs[0];
  for (int64_t axis = node.input(1).elements(); axis-- > 0;) {
    const Value begin = gathered(inputs[1], x.index(axis));
    if (strided != nullptr) {
      if ((strided->single >> axis & 1) != 0) x = gathered(x, begin, axis);
    } else if (const int64_t size = node.integer(2, axis); size != node.input().shape[axis]) {
      x = emit(Gather{narrow(axis)}, {x, begin + counting(begin.like(static_cast<double>(size)))});
    }
  }
  return x;
}

Values replacement_for(const Operation& operation, GraphBuilder& builder,
                       const IdVector<GraphId, Graph>& callees) {
  const Node node = builder.graph().node(operation);
  const Values inputs = values_of(builder, operation.inputs);
  if (const auto* branch = operation.as<If>()) {
    const GraphId taken = inputs[0].number() != 0 ? branch->then_graph : branch->else_graph;
    return spliced(builder, widen_floats(callees[taken]), {inputs.begin() + 1, inputs.end()});
  }
  if (const auto* scan = operation.as<Scan>()) {
    return unrolled_scan(*scan, node, inputs, widen_floats(callees[scan->body]));
  }
  return {slice_as_gathers(operation, node, inputs)};
}

}  // namespace

bool is_settled(const Graph& graph, const Operation& operation) {
  const Node node = graph.node(operation);
  if (operation.outputs.empty()) return false;
  if (operation.is_one_of<If>()) return node.is_known(0) && node.input().elements() == 1;
  if (const auto* scan = operation.as<Scan>()) return turns_of(*scan, node) <= kMostUnrolledTurns;
  if (const auto* slice = operation.as<StridedSlice>())
    return takes_only_single_indices(*slice, node);
  return operation.is_one_of<Slice>() && node.is_known(2) &&
         node.input(1).elements() == node.input().rank() &&
         node.input(2).elements() == node.input().rank() &&
         std::ranges::count(node.integers(2), -1) == 0;
}

Graph without_settled(Graph graph, const std::set<TensorId>& settled,
                      const IdVector<GraphId, Graph>& callees) {
  GraphBuilder builder(graph);
  for (Operation& operation : std::exchange(graph.operations, {})) {
    if (operation.outputs.empty() || !settled.contains(operation.outputs[0])) {
      graph.operations.add(std::move(operation));
      continue;
    }
    if (!operation.origins.empty()) builder.set_origin(operation.origins[0]);
    const Values results = replacement_for(operation, builder, callees);
    for (size_t i = 0; i < results.size(); ++i) {
      emit_into({builder, operation.outputs[i]}, Reshape{Reshape::Kind::same}, {results[i]});
    }
  }
  return graph;
}

}  // namespace plait
