// A transposition is not done where the graph has it, but owed: operations that commute with it
// work on the original and pass the debt on to their results. It is paid only where something needs
// the transposed tensor, and by then a second transposition has mostly cancelled it.

#include <map>

#include "optimize/commute.h"
#include "optimize/optimize.h"

namespace plait {
namespace {

// Each link of a chain of transpositions copies its origins, so the chain names only its first.
constexpr size_t kMostOrigins = 8;

class Sinker {
 public:
  explicit Sinker(Graph& graph) : graph_(graph), builder_(graph) {}

  void rewrite(Operation operation) {
    if (owe(operation) || read_shape(operation)) return;
    const size_t done = sink(operation);
    for (TensorId& input : std::span(operation.inputs).subspan(done)) input = computed(input);
    graph_.operations.add(std::move(operation));
  }

  // Computes that very tensor.
  void pay(TensorId id) {
    const auto debt = debts_.find(id);
    if (debt == debts_.end() || std::exchange(debt->second.is_paid, true)) return;
    const auto& [source, order, origins, is_paid] = debt->second;
    graph_.operations.add({Transpose{}, {source, list_of(order)}, {id}, origins});
    paid_.emplace(source, id);
  }

 private:
  // A tensor that is `source` transposed.
  struct Debt {
    TensorId source;
    Permutation order;
    std::vector<Origin> origins;
    bool is_paid = false;
  };

  TensorId list_of(const Permutation& order) {
    return builder_.integers(std::vector<int32_t>(order.begin(), order.end()));
  }

  const Debt* debt_of(TensorId id) const {
    const auto debt = debts_.find(id);
    return debt != debts_.end() ? &debt->second : nullptr;
  }

  // `id` transposed, in terms of a tensor that is computed.
  std::optional<Debt> transposed(TensorId id, const Permutation& order) const {
    const Debt* debt = debt_of(id);
    if (debt == nullptr) return Debt{id, order};
    if (debt->order.size() != order.size()) return std::nullopt;
    const bool counts = !is_identity(debt->order);
    return Debt{debt->source, permuted(debt->order, order),
                counts ? debt->origins : std::vector<Origin>{}};
  }

  // A tensor with that value which is computed already, or kAbsent.
  TensorId find(const Debt& wanted) const {
    if (is_identity(wanted.order)) return wanted.source;
    for (auto [each, end] = paid_.equal_range(wanted.source); each != end; ++each) {
      if (debt_of(each->second)->order == wanted.order) return each->second;
    }
    return kAbsent;
  }

  bool is_owed(TensorId id) const {
    return debt_of(id) != nullptr && find(*debt_of(id)) == kAbsent;
  }

  TensorId computed(TensorId id) {
    if (is_owed(id)) pay(id);
    return debt_of(id) != nullptr ? find(*debt_of(id)) : id;
  }

  bool owe(const Operation& operation) {
    if (operation.as<Transpose>() == nullptr) return false;
    const Node node = graph_.node(operation);
    if (node.input().is_constant() || !same_encoding(node.input(), node.output())) return false;
    const std::optional<Permutation> order = listed_permutation(node.input(1));
    std::optional<Debt> debt = order ? transposed(node.input_id(), *order) : std::nullopt;
    if (!debt) return false;
    if (debt->origins.size() < kMostOrigins) {
      debt->origins.insert(debt->origins.end(), operation.origins.begin(), operation.origins.end());
    }
    debts_.emplace(node.output_id(), std::move(*debt));
    return true;
  }

  bool read_shape(const Operation& operation) {
    if (operation.as<ShapeOf>() == nullptr || !is_owed(operation.inputs[0])) return false;
    const Debt& debt = *debt_of(operation.inputs[0]);
    const TensorId shape =
        builder_.reencoded(operation.outputs[0], graph_.node(operation).output());
    graph_.operations.add({ShapeOf{}, {debt.source}, {shape}, operation.origins});
    graph_.operations.add(
        {Gather{}, {shape, list_of(debt.order)}, operation.outputs, operation.origins});
    return true;
  }

  bool is_free_to_transpose(TensorId id, const Permutation& order) const {
    const Tensor& tensor = graph_.tensors[id];
    if (tensor.quantization.per_channel()) return false;
    if (tensor.is_constant()) return tensor.rank() <= order.size();
    const std::optional<Debt> debt = transposed(id, order);
    return debt && find(*debt) != kAbsent;
  }

  // Left to be folded. If it broadcasts, it does without leading axes of length 1, so that a value
  // for each channel becomes the vector that later rewrites look for.
  TensorId transposed_constant(TensorId id, const Permutation& order, const Operation& reader) {
    Tensor full = graph_.tensors[id];
    if (full.rank() == 0) return id;
    Shape padded = Shape::filled(order.size() - full.rank(), 1);
    for (const int64_t length : full.shape) padded.push_back(length);
    full.shape = padded;
    const Shape shape = permuted(padded, order);
    const auto* first = shape.begin();
    while (reader.as<Concat>() == nullptr && first != shape.end() && *first == 1) ++first;

    const TensorId moved = builder_.reencoded(id, full);
    const TensorId result = builder_.reencoded(id, full);
    graph_.operations.add(
        {Transpose{}, {graph_.tensors.add(full), list_of(order)}, {moved}, reader.origins});
    graph_.operations.add(
        {Reshape{}, {moved, list_of({first, shape.end()})}, {result}, reader.origins});
    return result;
  }

  // Returns how many of the first inputs it has replaced with their originals.
  size_t sink(Operation& operation) {
    const std::span inputs(operation.inputs.data(), commuting_inputs(operation));
    const auto owed = std::ranges::find_if(inputs, [&](TensorId id) { return is_owed(id); });
    if (owed == inputs.end()) return 0;
    const Debt debt = *debt_of(*owed);
    const Permutation back = inverse(debt.order);
    if (graph_.node(operation).output().quantization.per_channel() ||
        !std::ranges::all_of(inputs, [&](TensorId id) { return is_free_to_transpose(id, back); })) {
      return 0;
    }
    const std::optional<Permutation> order = commute(operation, debt.order, builder_);
    if (!order) return 0;
    for (TensorId& input : inputs) {
      input = graph_.tensors[input].is_constant() ? transposed_constant(input, back, operation)
                                                  : find(*transposed(input, back));
    }
    const bool ends_in_scalars = operation.as<DynamicQuantize>() != nullptr;
    for (TensorId& output :
         std::span(operation.outputs).first(ends_in_scalars ? 1 : operation.outputs.size())) {
      if (is_identity(*order)) break;
      const TensorId original = builder_.reencoded(output, graph_.tensors[output]);
      debts_.emplace(std::exchange(output, original), Debt{original, *order, debt.origins});
    }
    return inputs.size();
  }

  Graph& graph_;
  GraphBuilder builder_;
  std::map<TensorId, Debt> debts_;
  std::multimap<TensorId, TensorId> paid_;  // by their sources
};

int64_t count_transposes(const Graph& graph) {
  return std::ranges::count_if(graph.operations, [&](const Operation& operation) {
    return operation.as<Transpose>() != nullptr && !graph.node(operation).input().is_constant();
  });
}

}  // namespace

// Where a graph forks, sinking can also make two transpositions of one. So it has to gain.
Graph sink_transposes(Graph graph) {
  const int64_t before = count_transposes(graph);
  if (before < 2) return graph;
  Graph sunk = graph;
  Sinker sinker(sunk);
  for (Operation& operation : std::exchange(sunk.operations, {})) {
    sinker.rewrite(std::move(operation));
  }
  for (const TensorId output : sunk.outputs) sinker.pay(output);
  return count_transposes(sunk) < before ? std::move(sunk) : std::move(graph);
}

}  // namespace plait
