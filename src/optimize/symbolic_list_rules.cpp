#include "optimize/symbolic_rules.h"

namespace plait {
namespace {

class ListRules {
 public:
  using Item = std::optional<Length>;
  using MaybeList = std::optional<ShortList>;

  ListRules(const SymbolicShapes& known, const Node& node, bool is_exact)
      : known_(known), node_(node), is_exact_(is_exact) {}

  template <class Op>
  MaybeList operator()(const Op& /*op*/) const {
    return std::nullopt;
  }

  MaybeList operator()(const ShapeOf& /*op*/) const {
    const std::optional<Lengths> shape = known_.shape(node_.input_id());
    return shape ? MaybeList({{shape->begin(), shape->end()}}) : std::nullopt;
  }

  MaybeList operator()(const Cast& /*op*/) const {
    const bool loses_nothing =
        is_numeric(node_.input(), kIndex) && node_.output().dtype == DType::i64;
    return loses_nothing ? list(0) : std::nullopt;
  }

  MaybeList operator()(const Reshape& /*op*/) const {
    const MaybeList x = list(0);
    const std::optional<Lengths> shape = known_.shape(node_.output_id());
    if (!x || !shape || shape->size() > 1 || (shape->empty() && x->items.size() != 1)) {
      return std::nullopt;
    }
    return ShortList{x->items, shape->empty()};
  }

  // A part that is unknown still takes its place, if its length is known.
  MaybeList operator()(const Concat& /*op*/) const {
    ShortList joined;
    for (size_t i = 0; i < node_.input_count(); ++i) {
      const MaybeList part = list_or_blanks(i);
      if (!part || part->is_scalar) return std::nullopt;
      joined.items.insert(joined.items.end(), part->items.begin(), part->items.end());
    }
    return joined;
  }

  MaybeList operator()(const Gather& op) const {
    const MaybeList x = list(0);
    const std::optional<TensorId> measured = known_.measured_by(node_.input_id());
    MaybeList picked = list(1);
    if (op.by_tuples || op.batch_axes != 0 || !picked || (x ? x->is_scalar : !measured)) {
      return std::nullopt;
    }
    for (Item& item : picked->items) {
      const std::optional<int64_t> index = item ? item->number() : std::nullopt;
      if (!index || (!x && *index < 0)) return std::nullopt;
      item = x ? x->items[checked_index(*index, std::ssize(x->items), op.wraps)]
               : known_.length(*measured, *index);
    }
    return picked;
  }

  // The operation's own rule says which items it takes, once it knows how many there are.
  template <Copying Op>
  MaybeList operator()(const Op& op) const {
    const MaybeList x = list(0);
    if (!x || !is_exact_ || node_.output().rank() > 1 || node_.output().elements() > kMaxRank) {
      return std::nullopt;
    }
    ShortList moved{PartialShape(node_.output().elements()), node_.output().rank() == 0};
    op.copies(node_, [&](const StridedCopy& copy) {
      if (copy.input != 0 || copy.output != 0 || copy.axes.size() > 1) return;
      const CopyAxis axis = copy.axes.empty() ? CopyAxis{} : copy.axes[0];
      for (int64_t i = 0; i < axis.length; ++i) {
        moved.items[copy.to + i * axis.to] = x->items[copy.from + i * axis.from];
      }
    });
    return moved;
  }

  MaybeList operator()(const Binary& op) const {
    if (!op.activation.is_identity() || !is_numeric(node_.output(), kIndex)) return std::nullopt;
    return each_item([&](const PartialShape& in) -> Item {
      if (!in[0] || !in[1]) return std::nullopt;
      if (op.kind == Binary::Kind::multiply) return product(Lengths{*in[0], *in[1]});
      const bool divides = op.kind == Binary::Kind::divide || op.kind == Binary::Kind::floor_divide;
      return divides && in[1]->number() ? quotient(*in[0], *in[1]) : std::nullopt;
    });
  }

  // Exporters ask whether a length is -1, which none is.
  MaybeList operator()(const Compare& op) const {
    if (op.kind != Compare::Kind::equal) return std::nullopt;
    return each_item([&](const PartialShape& in) -> Item {
      if (!in[0] || !in[1] || !in[1]->number()) return std::nullopt;
      if (in[0]->number()) return Length{in[0] == in[1] ? 1 : 0};
      return in[0]->factor > 0 && in[1]->factor < 0 ? Item(Length{0}) : std::nullopt;
    });
  }

  MaybeList operator()(const Select& op) const {
    if (op.picks_rows) return std::nullopt;
    return each_item([](const PartialShape& in) -> Item {
      return in[0] ? in[in[0]->factor != 0 ? 1 : 2] : std::nullopt;
    });
  }

 private:
  MaybeList list(size_t i) const { return known_.list(node_.input_id(i)); }

  MaybeList list_or_blanks(size_t i) const {
    if (MaybeList found = list(i)) return found;
    const std::optional<Lengths> shape = known_.shape(node_.input_id(i));
    if (!shape || shape->size() > 1) return std::nullopt;
    const int64_t count = shape->empty() ? 1 : shape->front().number().value_or(-1);
    if (count < 0 || count > kMaxRank) return std::nullopt;
    return ShortList{PartialShape(count), shape->empty()};
  }

  // `combine` is given one item of each input. They broadcast.
  MaybeList each_item(FunctionRef<Item(const PartialShape&)> combine) const {
    std::vector<ShortList> inputs;
    Shape shape;
    for (size_t i = 0; i < node_.input_count(); ++i) {
      const MaybeList input = list_or_blanks(i);
      if (!input) return std::nullopt;
      if (!input->is_scalar) shape = broadcast(shape, {std::ssize(input->items)});
      inputs.push_back(*input);
    }
    ShortList result{.is_scalar = shape.empty()};
    for (int64_t i = 0; i < product(shape); ++i) {
      PartialShape items;
      for (const ShortList& input : inputs) items.push_back(input.items[i % input.items.size()]);
      result.items.push_back(combine(items));
    }
    return result;
  }

  const SymbolicShapes& known_;
  const Node& node_;
  bool is_exact_;
};

}  // namespace

std::optional<ShortList> list_rule(const SymbolicShapes& known, const Graph& graph,
                                   const Operation& operation, bool is_exact) {
  const Node node = graph.node(operation);
  return std::visit(ListRules(known, node, is_exact), operation.attributes);
}

}  // namespace plait
