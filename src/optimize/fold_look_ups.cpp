// A product with a one-hot row is a row of the weights, and JAX's exporter spells every embedding
// so. An index out of range marks nothing, so it takes a last row that holds the bias alone. What
// follows element by element is done once, to the table.

#include <cmath>

#include "base/loose_float.h"
#include "graph/uses.h"
#include "graph/value.h"
#include "optimize/formulas.h"
#include "optimize/symbolic_shapes.h"

namespace plait {
namespace {

// The table is a copy, where weights may stay in the file.
constexpr int64_t kLargestTable = 1 << 20;

bool is_float_constant(const Tensor& tensor) {
  return tensor.is_constant() && tensor.dtype == DType::f32;
}

// Whether it is the vector 0, 1, 2 and so on.
bool counts_to(const Tensor& tensor, int64_t count) {
  if (!tensor.is_constant() || tensor.shape != Shape{count}) return false;
  for (int64_t i = 0; i < count; ++i) {
    if (element_as<int64_t>(tensor.dtype, tensor.constant.data(), i) != i) return false;
  }
  return true;
}

struct LookUp {
  TensorId indices;
  bool compares;  // the indices then have a last axis, which must prove to be of length 1
  std::set<OperationId> parts;
};

// If `rows` is one-hot along its last axis, of that length.
std::optional<LookUp> one_hot_in(const Graph& graph, const Uses& uses, TensorId rows,
                                 int64_t length) {
  const auto last = uses.producer(rows);
  if (!last) return std::nullopt;
  const Operation& operation = graph.operations[*last];
  const Node node = graph.node(operation);
  if (const auto* one_hot = operation.as<OneHot>()) {
    const bool fits = one_hot->axis == -1 && node.input(1).is_constant() &&
                      node.input(1).elements() == 1 && node.integer(1) == length &&
                      scalar_in(node.input(2)) == 1.0F && scalar_in(node.input(3)) == 0.0F &&
                      is_numeric(node.input(), kIndex);
    return fits ? std::optional(LookUp{node.input_id(), false, {*last}}) : std::nullopt;
  }
  const auto first = operation.is_one_of<Cast>() ? uses.producer(node.input_id()) : std::nullopt;
  const auto* compare = first ? graph.operations[*first].as<Compare>() : nullptr;
  if (compare == nullptr || compare->kind != Compare::Kind::equal) return std::nullopt;
  for (const TensorId id : graph.operations[*first].inputs) {
    if (is_numeric(graph.tensors[id], kIndex) && counts_to(graph.tensors[id], length)) {
      return LookUp{other_input(graph.operations[*first], id), true, {*first, *last}};
    }
  }
  return std::nullopt;
}

std::optional<LookUp> match_look_up(const Graph& graph, const Uses& uses,
                                    const Operation& operation) {
  const auto* product = operation.as<FullyConnected>();
  if (product == nullptr) return std::nullopt;
  const Node node = graph.node(operation);
  const Tensor& weights = node.input(1);
  if (node.input().dtype != DType::f32 || !is_float_constant(weights) || weights.rank() != 2 ||
      weights.elements() == 0 || weights.elements() > kLargestTable) {
    return std::nullopt;
  }
  const size_t axis = product->channel_axis();
  if (node.has_input(2) &&
      (!is_float_constant(node.input(2)) || node.input(2).elements() != weights.shape[axis])) {
    return std::nullopt;
  }
  return one_hot_in(graph, uses, node.input_id(), weights.shape[1 - axis]);
}

// The product's result for each index, and then for none. Nothing unless all weights are finite,
// since zero times an infinity spoils every row.
std::optional<Tensor> table_of(const FullyConnected& product, const Node& node,
                               const MemoryBudget& memory) {
  const Shape& shape = node.input(1).shape;
  const int64_t channels = shape[product.channel_axis()];
  const int64_t rows = shape[1 - product.channel_axis()];
  const auto* weights = reinterpret_cast<const LooseFloat*>(node.input(1).constant.data());
  ChargedBytes bytes = memory.allocate((rows + 1) * channels * sizeof(float), "a folded constant");
  auto* to = reinterpret_cast<float*>(bytes.data());
  for (int64_t row = 0; row <= rows; ++row) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      const int64_t place = product.transposed ? row * channels + channel : channel * rows + row;
      const float weight = row < rows ? weights[place] : 0.0F;
      if (!std::isfinite(weight)) return std::nullopt;
      const float bias = node.has_input(2)
                             ? element_as<float>(DType::f32, node.input(2).constant.data(), channel)
                             : 0;
      *to++ = product.activation.apply(weight + bias);
    }
  }
  return Tensor{
      .name = "table", .shape = {rows + 1, channels}, .constant = std::move(bytes).share()};
}

class LookUpFolder {
 public:
  LookUpFolder(Graph& graph, MayFold may_fold, const MemoryBudget& memory)
      : old_(graph), graph_(graph), uses_(graph), may_fold_(may_fold), memory_(memory) {
    for (const Operation& operation : std::exchange(graph_.operations, {}))
      known_.follow(operation);
  }

  // The one-hot rows are left behind as dead code.
  void rewrite(OperationId id) {
    if (!moved_.contains(id) && !fold(id)) graph_.operations.add(old_.operations[id]);
  }

 private:
  bool ends_in_one(TensorId id) const {
    const std::optional<Lengths> shape = known_.shape(id);
    return shape && !shape->empty() && shape->back() == Length{1};
  }

  bool fold(OperationId id) {
    Operation gather = old_.operations[id];
    const std::optional<LookUp> found = match_look_up(old_, uses_, gather);
    if (!found || (found->compares && !ends_in_one(found->indices))) return false;
    const FullyConnected product = *gather.as<FullyConnected>();
    const std::optional<Tensor> table = table_of(product, old_.node(gather), memory_);
    if (!table || !fold_parts(old_, found->parts, gather, may_fold_)) return false;

    if (!gather.origins.empty()) builder_.set_origin(gather.origins[0]);
    Value indices(builder_, found->indices);
    if (found->compares) indices = squeezed(indices, {-1});
    if (!product.keep_dims) indices = flattened(indices);
    const auto last_row = static_cast<double>(table->shape[0] - 1);
    indices = minimum(maximum(indices, indices.like(-1)), indices.like(last_row));
    gather.attributes = Gather{.wraps = true};
    gather.inputs = {graph_.tensors.add(*table), indices.id()};
    while (move_reader_onto_table(gather, table->shape[1])) continue;
    graph_.operations.add(std::move(gather));
    return true;
  }

  // It is then an operation on constants.
  bool move_reader_onto_table(Operation& gather, int64_t channels) {
    const TensorId rows = gather.outputs[0];
    const auto reader = uses_.sole_reader(rows);
    if (!reader) return false;
    Operation next = old_.operations[*reader];
    const auto suits = [&](TensorId id) {
      const Tensor& operand = old_.tensors[id];
      return id == rows || scalar_in(operand) ||
             (is_float_constant(operand) && operand.shape == Shape{channels});
    };
    if (!next.is_one_of<Unary, Binary>() || !std::ranges::all_of(next.inputs, suits) ||
        !fold_parts(old_, {*reader}, gather, may_fold_)) {
      return false;
    }
    std::ranges::replace(next.inputs, rows, gather.inputs[0]);
    gather.inputs[0] = builder_.reencoded(gather.inputs[0], old_.tensors[rows]);
    gather.outputs = std::exchange(next.outputs, {gather.inputs[0]});
    graph_.operations.add(std::move(next));
    moved_.insert(*reader);
    return true;
  }

  const Graph old_;
  Graph& graph_;
  Uses uses_;
  MayFold may_fold_;
  const MemoryBudget& memory_;
  GraphBuilder builder_{graph_};
  SymbolicShapes known_{graph_};
  std::set<OperationId> moved_;
};

}  // namespace

Graph fold_look_ups(Graph graph, Evaluator evaluate, MayFold may_fold, const MemoryBudget& memory) {
  const Uses uses(graph);
  const auto matches = [&](const Operation& each) {
    return match_look_up(graph, uses, each).has_value();
  };
  if (std::ranges::none_of(graph.operations, matches)) return graph;
  const auto ids = graph.operations.ids();
  LookUpFolder folder(graph, may_fold, memory);
  for (const OperationId id : ids) folder.rewrite(id);
  return fold_constants(remove_dead_code(std::move(graph)), evaluate);
}

}  // namespace plait
