#include "optimize/permutation.h"
#include "optimize/symbolic_rules.h"

namespace plait {
namespace {

using MaybeShape = std::optional<PartialShape>;
using MaybeLength = std::optional<Length>;

bool is_number(const MaybeLength& length) { return length && length->number(); }

// Against a number other than 1, an unknown can only be that number or 1.
MaybeLength broadcast_length(const MaybeLength& a, const MaybeLength& b) {
  if (a == Length{1}) return b;
  if (b == Length{1} || a == b || is_number(a)) return a;
  return is_number(b) ? b : std::nullopt;
}

MaybeShape broadcast_shapes(MaybeShape a, MaybeShape b) {
  if (!a || !b) return std::nullopt;
  if (a->size() < b->size()) std::swap(a, b);
  std::transform(a->rbegin(), a->rbegin() + std::ssize(*b), b->rbegin(), a->rbegin(),
                 broadcast_length);
  return a;
}

class ShapeRules {
 public:
  ShapeRules(const SymbolicShapes& known, const Node& node, size_t output)
      : known_(known), node_(node), output_(output) {}

  template <class Op>
  MaybeShape operator()(const Op& /*op*/) const {
    using std::is_same_v;
    if constexpr (is_same_v<Op, Unary> || is_same_v<Op, Softmax> || is_same_v<Op, Cast> ||
                  is_same_v<Op, Convert> || is_same_v<Op, Rotary>) {
      return shape(0);
    } else if constexpr (is_same_v<Op, Binary> || is_same_v<Op, Compare>) {
      return broadcast_shapes(shape(0), shape(1));
    }
    return std::nullopt;
  }

  MaybeShape operator()(const DynamicQuantize& /*op*/) const {
    return output_ == 0 ? shape(0) : PartialShape{};
  }

  MaybeShape operator()(const Select& op) const {
    if (op.picks_rows) return std::nullopt;
    return broadcast_shapes(shape(0), broadcast_shapes(shape(1), shape(2)));
  }

  MaybeShape operator()(const Cut& op) const {
    const std::optional<Shape> axis = constants(1);
    MaybeShape x = shape(0);
    if (!x || op.drop_axis || !axis || axis->size() != 1) return std::nullopt;
    (*x)[resolve_axis((*axis)[0], x->size())].reset();
    return x;
  }

  MaybeShape operator()(const SliceAxes& /*op*/) const {
    MaybeShape x = shape(0);
    const std::optional<Shape> axes = constants(SliceAxes::kAxes);
    if (!x || !axes) return std::nullopt;
    for (const int64_t axis : *axes) (*x)[resolve_axis(axis, x->size())].reset();
    return x;
  }

  MaybeShape operator()(const Reduce& op) const {
    MaybeShape x = shape(0);
    const std::optional<Shape> axes = constants(1);
    if (!x || !axes || !op.keep_dims) return std::nullopt;
    for (const int64_t axis : *axes) (*x)[resolve_axis(axis, x->size())] = Length{1};
    return x;
  }

  // A row of one element broadcasts against the gains.
  MaybeShape operator()(const LayerNorm& /*op*/) const {
    MaybeShape x = shape(0);
    if (!x || x->empty()) return std::nullopt;
    if (!is_number(x->back()) || x->back() == Length{1}) x->back().reset();
    return x;
  }

  MaybeShape operator()(const FullyConnected& op) const {
    MaybeShape x = op.keep_dims ? shape(0) : PartialShape(2);
    if (!x || x->empty()) return std::nullopt;
    x->back() = known_.length(node_.input_id(1), op.channel_axis());
    return x;
  }

  MaybeShape operator()(const BatchMatMul& op) const {
    MaybeShape a = shape(0);
    MaybeShape b = shape(1);
    if (!a || !b || a->size() < 2 || b->size() < 2) return std::nullopt;
    const PartialShape matrix{a->rbegin()[op.transpose_a ? 0 : 1],
                              b->rbegin()[op.transpose_b ? 1 : 0]};
    for (PartialShape* operand : {&*a, &*b}) std::ranges::copy(matrix, operand->end() - 2);
    return broadcast_shapes(a, b);
  }

  MaybeShape operator()(const Gather& op) const {
    MaybeShape x = shape(0);
    const MaybeShape indices = shape(1);
    if (!x || !indices || op.by_tuples || op.batch_axes != 0) return std::nullopt;
    const auto axis = static_cast<int64_t>(resolve_axis(op.axis, x->size()));
    x->insert(x->erase(x->begin() + axis), indices->begin(), indices->end());
    return x;
  }

  MaybeShape operator()(const Transpose& /*op*/) const {
    const std::optional<Permutation> order = listed_permutation(node_.input(1));
    if (!order) return std::nullopt;
    PartialShape result;
    for (const int64_t axis : *order) result.emplace_back(known_.length(node_.input_id(), axis));
    return result;
  }

  // Off the joined axis, all inputs have the same length, and a number says the most about it.
  MaybeShape operator()(const Concat& op) const {
    MaybeShape result;
    int64_t joined = 0;
    bool is_summed = true;
    for (size_t i = 0; i < node_.input_count(); ++i) {
      const MaybeShape part = shape(i);
      if (!result) result = part;
      const bool fits = part && part->size() == result->size();
      const MaybeLength own = fits ? (*part)[resolve_axis(op.axis, part->size())] : std::nullopt;
      is_summed &= is_number(own);
      if (is_summed) joined = checked_add(joined, own->factor);
      for (size_t axis = 0; fits && axis < part->size(); ++axis) {
        if (is_number((*part)[axis])) (*result)[axis] = (*part)[axis];
      }
    }
    if (!result) return result;
    (*result)[resolve_axis(op.axis, result->size())] = is_summed ? Length{joined} : MaybeLength();
    return result;
  }

  MaybeShape operator()(const BroadcastTo& op) const {
    return op.mutual ? broadcast_shapes(shape(0), listed(1)) : listed(1);
  }

  MaybeShape operator()(const Reshape& op) const {
    switch (op.kind) {
      case Reshape::Kind::same: return shape(0);
      case Reshape::Kind::to_shape: return reshaped(/*keeps=*/false);
      case Reshape::Kind::to_shape_keeping: return reshaped(/*keeps=*/true);
      case Reshape::Kind::expand:
      case Reshape::Kind::unsqueeze: return expanded();
      case Reshape::Kind::squeeze: return squeezed();
      case Reshape::Kind::flatten:
      case Reshape::Kind::unscalar: break;
    }
    return std::nullopt;
  }

 private:
  MaybeShape shape(size_t i) const {
    const std::optional<Lengths> lengths = known_.shape(node_.input_id(i));
    return lengths ? MaybeShape({lengths->begin(), lengths->end()}) : std::nullopt;
  }

  MaybeShape listed(size_t i) const {
    const std::optional<ShortList> list = known_.list(node_.input_id(i));
    if (!list || list->is_scalar) return std::nullopt;
    PartialShape items = list->items;
    for (MaybeLength& item : items) {
      if (item && !item->number() && item->factor < 0) item.reset();
    }
    return items;
  }

  std::optional<Shape> constants(size_t i) const {
    if (!node_.has_input(i) || !node_.input(i).is_constant()) return std::nullopt;
    return node_.integers(i);
  }

  MaybeShape expanded() const {
    const MaybeShape x = shape(0);
    const std::optional<Shape> axes = constants(1);
    if (!x || !axes) return std::nullopt;
    PartialShape result;
    auto next = x->begin();
    for (const int64_t length : Reshape::expanded(Shape::filled(x->size(), 0), *axes)) {
      result.push_back(length == 1 ? Length{1} : *next++);
    }
    return result;
  }

  MaybeShape squeezed() const {
    const MaybeShape x = shape(0);
    const std::optional<Shape> listed = constants(1);
    if (!x || !listed || listed->empty()) return std::nullopt;
    PartialShape result;
    for (size_t axis = 0; axis < x->size(); ++axis) {
      const auto names_it = [&](int64_t each) { return resolve_axis(each, x->size()) == axis; };
      if (std::ranges::none_of(*listed, names_it)) result.push_back((*x)[axis]);
    }
    return result;
  }

  MaybeShape reshaped(bool keeps) const {
    MaybeShape wanted = listed(1);
    if (!wanted) return std::nullopt;
    const std::optional<Lengths> x = known_.shape(node_.input_id());
    const MaybeLength elements = x ? product(*x) : std::nullopt;
    if (keeps) {
      Lengths own = x.value_or(Lengths());
      while (!x && own.size() < wanted->size())
        own.push_back(known_.length(node_.input_id(), own.size()));
      wanted = with_lengths_kept(known_, *wanted, own);
    }
    const auto open = std::ranges::find(*wanted, Length{-1});
    if (open == wanted->end()) return wanted;
    *open = Length{1};
    const std::optional<Lengths> others = ShortList{*wanted}.lengths();
    const MaybeLength taken = others ? product(*others) : std::nullopt;
    *open = elements && taken ? quotient(*elements, *taken) : std::nullopt;
    return wanted;
  }

  const SymbolicShapes& known_;
  const Node& node_;
  size_t output_;
};

bool has(const Length& length, const Length::Unknown& unknown) {
  return std::ranges::binary_search(length.unknowns, unknown);
}

}  // namespace

PartialShape with_lengths_kept(const SymbolicShapes& known, const PartialShape& wanted,
                               const Lengths& x) {
  const auto in_x = [&](size_t axis, const Length::Unknown& unknown) {
    return axis < x.size() && has(x[axis], unknown);
  };
  // When the unknown is 0, x is empty and the result would not be, so the run fails.
  const auto cannot_be_zero = [&](const Length::Unknown& unknown) {
    for (size_t axis = 0; axis < wanted.size(); ++axis) {
      const MaybeLength& item = wanted[axis];
      if (!item || item == Length{-1}) return false;
      if ((item == Length{0} || has(*item, unknown)) && in_x(axis, unknown)) return false;
    }
    return std::ranges::any_of(x, [&](const Length& own) { return has(own, unknown); });
  };
  // Whether another axis of the result can be empty while this one keeps a length that is not.
  const auto can_be_empty_beside = [&](size_t axis) {
    const auto can_be_zero = [&](const Length& length) {
      return length == Length{0} || !std::ranges::all_of(length.unknowns, [&](const auto& each) {
               return in_x(axis, each);
             });
    };
    for (size_t other = 0; other < std::min(wanted.size(), x.size()); ++other) {
      if (other != axis && can_be_zero(wanted[other].value_or(Length{0})) && can_be_zero(x[other]))
        return true;
    }
    return false;
  };
  PartialShape result = wanted;
  for (size_t axis = 0; axis < std::min(wanted.size(), x.size()); ++axis) {
    if (wanted[axis] == Length{0}) result[axis] = x[axis];
    Length doubtful = wanted[axis].value_or(Length{});
    std::erase_if(doubtful.unknowns, [&](const Length::Unknown& each) { return in_x(axis, each); });
    if (!std::ranges::all_of(doubtful.unknowns, cannot_be_zero)) {
      result[axis].reset();
    } else if (can_be_empty_beside(axis)) {
      known.require_nonzero(doubtful);
    }
  }
  return result;
}

std::optional<PartialShape> shape_rule(const SymbolicShapes& known, const Graph& graph,
                                       const Operation& operation, size_t output) {
  const Node node = graph.node(operation);
  return std::visit(ShapeRules(known, node, output), operation.attributes);
}

}  // namespace plait
