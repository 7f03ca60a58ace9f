#include "backends/cpu/drivers/fused_attention.h"

namespace plait::cpu {
namespace {

// As NumPy does it without a copy. False if it needs one.
bool reshape_view(StridedView& view, const Shape& wanted) {
  const auto& [tensor, shape, strides, offset] = view;
  Coordinates result = Coordinates::filled(wanted.size(), 0);
  size_t from = shape.size();
  int64_t stride = 1;
  int64_t left = 1;  // elements in the run of evenly spaced ones that is being dealt out
  for (size_t to = wanted.size(); to-- > 0;) {
    while (left % wanted[to] != 0) {
      if (shape[--from] == 1) continue;
      if (left == 1) stride = strides[from];
      if (strides[from] != stride * left) return false;
      left *= shape[from];
    }
    result[to] = stride;
    stride *= wanted[to];
    left /= wanted[to];
  }
  view = {tensor, wanted, result, offset};
  return true;
}

void transpose_view(StridedView& view, const Shape& order) {
  const StridedView before = view;
  for (size_t i = 0; i < order.size(); ++i) {
    const size_t axis = resolve_axis(order[i], order.size());
    view.shape[i] = before.shape[axis];
    view.strides[i] = before.strides[axis];
  }
}

void broadcast_view(StridedView& view, const Shape& wanted) {
  Coordinates result = Coordinates::filled(wanted.size() - view.shape.size(), 0);
  for (size_t i = 0; i < view.shape.size(); ++i) {
    result.push_back(view.shape[i] == 1 ? 0 : view.strides[i]);
  }
  view = {view.tensor, wanted, result, view.offset};
}

// The axis stays, with the part's length.
void cut_view(StridedView& view, const Cut& cut, const Node& node, TensorId part) {
  const size_t axis = resolve_axis(node.integer(1), view.shape.size());
  for (size_t i = 0;; ++i) {
    view.shape[axis] = cut.drop_axis ? 1 : node.output(i).shape[axis];
    if (node.output_id(i) == part) return;
    view.offset += view.shape[axis] * view.strides[axis];
  }
}

// Likewise.
bool gather_view(StridedView& view, const Gather& gather, const Node& node) {
  if (gather.by_tuples || gather.batch_axes != 0 || Gather::dequantizes(node) ||
      !node.input(1).is_constant() || node.input(1).elements() != 1) {
    return false;
  }
  const size_t axis = resolve_axis(gather.axis, view.shape.size());
  const int64_t index = node.integer(1);
  view.offset += std::clamp<int64_t>(index, 0, view.shape[axis]) * view.strides[axis];
  return index >= 0 && index < std::exchange(view.shape[axis], 1);
}

// An axis of length 1 gets the stride 0, so that it broadcasts.
HeadMatrices matrices_in(StridedView view) {
  broadcast_view(view, broadcast(view.shape, {1, 1}));
  const size_t heads = view.shape.size() - 2;
  return {{view.shape.begin(), view.shape.begin() + heads},
          view.strides,
          view.strides[heads],
          view.strides.back()};
}

void place_in(const StridedView& view, StoredMatrices& operand) {
  operand.tensor = view.tensor;
  operand.offset = view.offset;
  operand.matrix_elements = product(view.shape, std::max<size_t>(view.shape.size(), 2) - 2);
  operand.stored = matrices_in(view);
}

bool still_regroups(const Graph& graph, const Route& route) {
  return std::ranges::all_of(route.regroupings, [&](OperationId id) {
    return is_regrouping(graph, graph.operations[id]);
  });
}

std::optional<StridedView> source_view(const Graph& graph, TensorId input, const Route& route) {
  const auto source_of = [&](OperationId id) { return graph.operations[id].inputs[0]; };
  if (!route.regroupings.empty()) input = source_of(route.regroupings[0]);
  const auto before = [&](size_t i) {
    return i < route.views.size() ? source_of(route.views[i]) : input;
  };
  StridedView view = StridedView::dense(graph, before(0));
  for (size_t i = 0; i < route.views.size(); ++i) {
    if (!view.pass_through(graph, graph.operations[route.views[i]], before(i + 1)))
      return std::nullopt;
  }
  return still_regroups(graph, route) ? std::optional(view) : std::nullopt;
}

StridedView destination_view(const Graph& graph, TensorId output, const Route& route) {
  if (route.views.empty()) return StridedView::dense(graph, output);
  const Node transposition = graph.node(graph.operations[route.views[0]]);
  const Shape order = transposition.integers(1);
  const Coordinates strides = strides_of(transposition.output().shape);
  StridedView view{transposition.output_id(), transposition.input().shape, strides};
  for (size_t i = 0; i < order.size(); ++i) {
    view.strides[resolve_axis(order[i], order.size())] = strides[i];
  }
  return view;
}

}  // namespace

StridedView StridedView::dense(const Graph& graph, TensorId id) {
  const Shape& shape = graph.tensors[id].shape;
  return {id, shape, strides_of(shape)};
}

bool StridedView::pass_through(const Graph& graph, const Operation& operation, TensorId result) {
  const Node node = graph.node(operation);
  const Shape& wanted = graph.tensors[result].shape;
  if (operation.is_one_of<Transpose>()) {
    transpose_view(*this, node.integers(1));
  } else if (operation.is_one_of<BroadcastTo>()) {
    broadcast_view(*this, wanted);
  } else if (const auto* cut = operation.as<Cut>()) {
    cut_view(*this, *cut, node, result);
  } else if (const auto* gather = operation.as<Gather>()) {
    if (!gather_view(*this, *gather, node)) return false;
  }
  return reshape_view(*this, wanted);
}

bool is_regrouping(const Graph& graph, const Operation& operation) {
  if (!operation.is_one_of<Reshape>()) return false;
  const Shape& from = graph.node(operation).input().shape;
  const Shape& to = graph.node(operation).output().shape;
  return from.size() >= 2 && to.size() >= 2 && std::equal(from.end() - 2, from.end(), to.end() - 2);
}

int64_t FusedAttention::index_or(const Graph& graph, const Frame& frame, size_t input, int64_t head,
                                 int64_t otherwise) const {
  if (input >= inputs.size() || inputs[input].tensor == kAbsent) return otherwise;
  const StoredMatrices& indices = inputs[input];
  return saturated<int32_t>(element_as<double>(
      graph.tensors[indices.tensor].dtype, frame.data(indices.tensor), indices.dense.row_at(head)));
}

bool FusedAttention::lay_out(const Graph& graph) {
  const Attention& op = *graph.operations[operations[0]].as<Attention>();
  const Node node = graph.node(graph.operations[operations[0]]);
  sizes = op.geometry(node);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!node.has_input(i)) continue;
    StoredMatrices& input = inputs[i];
    const std::optional<StridedView> view = source_view(graph, node.input_id(i), input.route);
    if (!view || (i >= Attention::kFirstMask && !view->has_adjacent_columns())) return false;
    if (is_over_cache && i <= Attention::kValues && !view->has_whole_rows()) return false;
    input.dense = op.matrices(node, sizes.batch, i);
    place_in(*view, input);
    const bool is_transposed = (i == Attention::kKeys && op.transposed_keys) ||
                               (i == Attention::kValues && op.transposed_values);
    if (is_transposed) std::swap(input.stored.row_stride, input.stored.column_stride);
  }
  if (rotary && graph.tensors[inputs[Attention::kQueries].tensor].shape.back() != sizes.depth)
    return false;
  const StridedView view = destination_view(graph, node.output_id(), output.route);
  output.dense = matrices_in(StridedView::dense(graph, node.output_id()));
  place_in(view, output);
  return view.has_adjacent_columns() && still_regroups(graph, output.route);
}

}  // namespace plait::cpu
