#include <bit>

#include "optimize/attention_match.h"
#include "optimize/formulas.h"
#include "optimize/list_maker.h"

namespace plait {
namespace {

// Writes an Attention, after whatever brings its operands into the form that it takes.
class AttentionWriter {
 public:
  AttentionWriter(Graph& graph, const SymbolicShapes& known) : builder_(graph), known_(known) {}

  void write(const AttentionMatch& match, Operation last) {
    if (!last.origins.empty()) builder_.set_origin(last.origins[0]);
    known_.require_nonzero(match.nonzero);
    last.attributes = match.op;
    last.inputs.clear();
    for (const AttentionMatch::Operand& operand : match.operands) {
      if (last.inputs.size() == AttentionMatch::kMatrices)
        last.inputs.resize(Attention::kFirstMask, kAbsent);
      last.inputs.push_back(prepared(operand, match.heads).id());
    }
    builder_.graph().operations.add(std::move(last));
  }

 private:
  Value prepared(const AttentionMatch::Operand& operand, const Lengths& heads) {
    Value x(builder_, operand.tensor);
    if (operand.choices) x = chosen(x, operand.choices->first, operand.choices->second);
    if (operand.is_subtracted) x = -x;
    return operand.heads ? regrouped(x, known_.shape(operand.tensor).value(), *operand.heads, heads)
                         : x;
  }

  Value chosen(Value condition, float then, float otherwise) {
    const std::pair bits(std::bit_cast<uint32_t>(then), std::bit_cast<uint32_t>(otherwise));
    return remembered(choices_[bits], condition, [&] {
      return where(condition, {builder_, builder_.real(then)},
                   {builder_, builder_.real(otherwise)});
    });
  }

  // A back end can read both of these as strides.
  Value regrouped(Value x, const Lengths& shape, const Lengths& from, const Lengths& to) {
    const auto with_matrices = [&](Lengths heads) {
      heads.insert(heads.end(), shape.end() - 2, shape.end());
      return heads;
    };
    if (shape != with_matrices(from)) {
      x = emit(BroadcastTo{.mutual = true}, {x, lists_.make(with_matrices(from))});
    }
    return reshaped(x, lists_.make(with_matrices(to)));
  }

  GraphBuilder builder_;
  ListMaker lists_{builder_};
  const SymbolicShapes& known_;
  std::map<std::pair<uint32_t, uint32_t>, std::map<TensorId, TensorId>> choices_;
};

}  // namespace

// The parts are left behind as dead code.
Graph fold_attention(Graph graph, MayFold may_fold) {
  if (std::ranges::none_of(graph.operations, &Operation::is_one_of<BatchMatMul>)) return graph;
  SymbolicShapes known(graph);
  for (const Operation& operation : graph.operations) known.follow(operation);
  const Uses uses(graph);
  std::map<OperationId, AttentionMatch> matches;
  for (const OperationId id : graph.operations.ids()) {
    if (graph.operations[id].as<Softmax>() == nullptr) continue;
    const std::optional<AttentionMatch> match = match_attention(graph, uses, known, id);
    const auto ends_another = [&](OperationId part) { return matches.contains(part); };
    if (!match || std::ranges::any_of(match->parts, ends_another)) continue;
    if (fold_parts(graph, match->parts, graph.operations[match->last], may_fold)) {
      matches.emplace(match->last, *match);
    }
  }

  AttentionWriter writer(graph, known);
  auto operations = std::exchange(graph.operations, {});
  for (const OperationId id : operations.ids()) {
    if (const auto match = matches.find(id); match != matches.end()) {
      writer.write(match->second, std::move(operations[id]));
    } else {
      graph.operations.add(std::move(operations[id]));
    }
  }
  return graph;
}

}  // namespace plait
