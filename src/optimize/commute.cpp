#include "optimize/commute.h"

#include <bit>

namespace plait {
namespace {

class Commuter {
 public:
  using Result = std::optional<Permutation>;

  Commuter(Operation& operation, const Permutation& order, GraphBuilder& builder)
      : operation_(operation),
        node_(builder.graph().node(operation)),
        order_(order),
        rank_(std::ssize(order)),
        builder_(builder) {}

  // The element-wise ones.
  Result operator()(const auto& /*op*/) { return order_; }

  Result operator()(Concat& op) {
    if (op.axis < -rank_ || op.axis >= rank_) return std::nullopt;
    op.axis = static_cast<int32_t>(order_[resolve_axis(op.axis, rank_)]);
    return order_;
  }

  Result operator()(const Cut& op) { return along_axes(!op.drop_axis); }
  Result operator()(const Reduce& op) { return along_axes(op.keep_dims); }
  Result operator()(const ArgReduce& /*op*/) { return along_axes(false); }
  Result operator()(const Pad& /*op*/) { return with_margins(); }
  Result operator()(const MirrorPad& /*op*/) { return with_margins(); }
  Result operator()(const EdgePad& /*op*/) { return with_margins(); }

  // A squeeze that lists no axes drops whichever have the length 1.
  Result operator()(const Reshape& /*squeeze*/) {
    return node_.has_input(1) && node_.input(1).elements() > 0 ? along_axes(false) : std::nullopt;
  }

  Result operator()(const SliceAxes& /*op*/) {
    return node_.has_input(SliceAxes::kAxes) ? along_axes(true, SliceAxes::kAxes) : std::nullopt;
  }

  Result operator()(StridedSlice& op) {
    const int64_t entries = node_.input(1).elements();
    const int64_t ellipsis = std::min<int64_t>(std::countr_zero(op.ellipsis), entries);
    const int64_t unnamed = rank_ - entries + (ellipsis < entries ? 1 : 0);
    if (op.new_axis != 0 || op.single != 0 || unnamed < 0 || !is_list(1, entries) ||
        !is_list(2, entries) || !is_list(3, entries)) {
      return std::nullopt;
    }
    const uint32_t all = (1U << rank_) - 1;
    StridedSlice moved{.open_begin = all, .open_end = all, .relative_ends = op.relative_ends};
    std::array lists{List(rank_, 0), List(rank_, 0), List(rank_, 1)};
    for (int64_t entry = 0; entry < entries; ++entry) {
      if (entry == ellipsis) continue;
      const int64_t axis = order_[entry < ellipsis ? entry : entry - 1 + unnamed];
      moved.open_begin ^= (~op.open_begin >> entry & 1) << axis;
      moved.open_end ^= (~op.open_end >> entry & 1) << axis;
      for (size_t i = 0; i < lists.size(); ++i) lists[i][axis] = node_.integer(1 + i, entry);
    }
    op = moved;
    for (size_t i = 0; i < lists.size(); ++i) replace(1 + i, lists[i]);
    return order_;
  }

 private:
  using List = std::vector<int64_t>;

  bool is_list(size_t input, int64_t length) const {
    return node_.input(input).is_constant() && node_.input(input).elements() == length;
  }

  // The new list has the shape of the old, if it is as long.
  void replace(size_t input, const List& values) {
    const Shape shape =
        is_list(input, std::ssize(values)) ? node_.input(input).shape : Shape{std::ssize(values)};
    operation_.inputs[input] = builder_.graph().tensors.add(
        {.name = node_.input(input).name,
         .dtype = DType::i64,
         .shape = shape,
         .constant = SharedBytes::copy_of(values.data(), std::span(values).size_bytes())});
  }

  // The axes are counted from the end, where later rewrites look for the last one.
  Result along_axes(bool keeps_them, size_t list = 1) {
    const std::optional<Shape> listed = listed_axes(node_.input(list), rank_);
    if (!listed) return std::nullopt;
    const Shape axes = permuted(order_, *listed);
    List from_end;
    for (const int64_t axis : axes) from_end.push_back(axis - rank_);
    replace(list, from_end);
    return keeps_them ? order_ : without_axes(order_, axes);
  }

  Result with_margins() {
    if (!is_list(1, 2 * rank_)) return std::nullopt;
    List margins;
    for (const int64_t axis : inverse(order_)) {
      margins.insert(margins.end(), {Pad::before(node_, axis), Pad::after(node_, axis)});
    }
    replace(1, margins);
    return order_;
  }

  Operation& operation_;
  Node node_;
  Permutation order_;
  int64_t rank_;
  GraphBuilder& builder_;
};

}  // namespace

size_t commuting_inputs(const Operation& operation) {
  if (const auto* select = operation.as<Select>()) return select->picks_rows ? 0 : 3;
  if (const auto* reshape = operation.as<Reshape>()) {
    return reshape->kind == Reshape::Kind::squeeze ? 1 : 0;
  }
  if (operation.is_one_of<Unary, Binary, Convert, Cast, Compare, Concat, DynamicQuantize>()) {
    return operation.inputs.size();
  }
  if (operation.is_one_of<Cut, StridedSlice, SliceAxes, Pad, MirrorPad, EdgePad>()) return 1;
  return operation.is_one_of<Reduce, ArgReduce>() ? 1 : 0;
}

std::optional<Permutation> commute(Operation& operation, const Permutation& order,
                                   GraphBuilder& builder) {
  return std::visit(Commuter(operation, order, builder), operation.attributes);
}

}  // namespace plait
