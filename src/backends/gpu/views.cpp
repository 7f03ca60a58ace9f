#include "backends/gpu/views.h"

#include <set>

namespace plait::gpu {
namespace {

struct Loop {
  int64_t length;
  int64_t stride;
};

// Visits elements of a tensor, with the outermost loop first.
struct Nest {
  int64_t first = 0;
  std::vector<Loop> loops;

  static Nest whole(const Tensor& tensor) { return {0, {{tensor.elements(), 1}}}; }

  void append(Loop inner) {
    if (!loops.empty() && loops.back().stride == inner.length * inner.stride) {
      inner.length *= loops.back().length;
      loops.pop_back();
    }
    loops.push_back(inner);
  }
};

// Turns steps through a nest's turns into steps through its tensor. A turn's number has a digit for
// each loop, and this works for as long as no digit carries into the next.
class Digits {
 public:
  Digits(const Nest& nest, int64_t first_turn) : first_(nest.first) {
    for (auto loop = nest.loops.rbegin(); loop != nest.loops.rend(); ++loop) {
      digits_.push_back({*loop, first_turn % loop->length});
      first_ += digits_.back().highest * loop->stride;
      first_turn /= loop->length;
    }
  }

  int64_t first() const { return first_; }

  // Adds to `nest` the loops that do as this one over the turns does.
  bool follow(Loop loop, Nest& nest) {
    std::vector<Loop> pieces;
    if (loop.length > 1 && loop.stride == 0) pieces.push_back(std::exchange(loop, {1, 0}));
    for (auto digit = digits_.begin(); loop.length > 1; ++digit) {
      if (digit == digits_.end() || loop.stride < 0) return false;
      const int64_t base = digit->loop.length;
      if (loop.stride % base == 0) {
        loop.stride /= base;
        continue;
      }
      const int64_t length = std::min(loop.length, divide_up(base, loop.stride));
      if (length < loop.length && (base % loop.stride != 0 || loop.length % length != 0))
        return false;
      digit->highest += (length - 1) * loop.stride;
      if (digit->highest >= base) return false;
      pieces.push_back({length, loop.stride * digit->loop.stride});
      loop = {loop.length / length, 1};
    }
    std::for_each(pieces.rbegin(), pieces.rend(), [&](Loop piece) { nest.append(piece); });
    return true;
  }

 private:
  struct Digit {
    Loop loop;
    int64_t highest;
  };

  int64_t first_;
  std::vector<Digit> digits_;  // the innermost first
};

// `turns` visits the turns of `nest`.
std::optional<Nest> composed(const std::optional<Nest>& nest, const std::optional<Nest>& turns) {
  if (!nest || !turns) return std::nullopt;
  Digits digits(*nest, turns->first);
  Nest result{digits.first()};
  for (const Loop& loop : turns->loops) {
    if (!digits.follow(loop, result)) return std::nullopt;
  }
  return result;
}

// The one copy that makes an output out of the first input.
std::optional<StridedCopy> copy_into(const Graph& graph, const Operation& operation,
                                     TensorId output) {
  const Node node = graph.node(operation);
  if (!node.has_one_variable_input()) return std::nullopt;
  if (operation.is_one_of<Reshape>()) return StridedCopy::whole(node);
  if (const auto* gather = operation.as<Gather>()) {
    const IndexedSlices it = gather->slices(node);
    if (it.batches != 1 || it.tuples != 1 || it.axes.size() != 1 || node.input().is_quantized())
      return std::nullopt;
    const int64_t index = node.integer(1) + (node.integer(1) < 0 && it.wraps ? it.axes[0] : 0);
    if (index < 0 || index >= it.axes[0]) return std::nullopt;
    StridedCopy copy{.from = index * it.inner};
    copy.add_axes({it.outer, it.inner}, {it.axes[0] * it.inner, 1}, {it.inner, 1});
    return copy;
  }
  std::vector<StridedCopy> copies = copies_of(graph, operation);
  std::erase_if(copies,
                [&](const StridedCopy& it) { return operation.outputs[it.output] != output; });
  return copies.size() == 1 && copies[0].input == 0 ? std::optional(copies[0]) : std::nullopt;
}

// Where a copy takes each element of its target from, if it fills that.
std::optional<Nest> sources_of(std::optional<StridedCopy> copy, const Tensor& target) {
  if (!copy || copy->to != 0 || copy->elements() != target.elements()) return std::nullopt;
  std::ranges::sort(copy->axes, std::greater(), &CopyAxis::to);
  Nest nest{copy->from};
  int64_t inner = target.elements();
  for (const CopyAxis& axis : copy->axes) {
    if (axis.to != (inner /= axis.length)) return std::nullopt;
    nest.append({axis.length, axis.from});
  }
  return nest;
}

std::optional<StridedCopy> reversed(std::optional<StridedCopy> copy) {
  if (!copy) return copy;
  std::swap(copy->from, copy->to);
  for (CopyAxis& axis : copy->axes) std::swap(axis.from, axis.to);
  return copy;
}

std::optional<Placed> placed(TensorId tensor, const std::optional<Nest>& nest,
                             const HeadMatrices& matrices, int64_t rows, int64_t columns) {
  if (!nest) return std::nullopt;
  Digits digits(*nest, 0);
  Nest heads;
  Nest down;
  Nest across;
  bool fits = digits.follow({rows, matrices.row_stride}, down) &&
              digits.follow({columns, matrices.column_stride}, across);
  for (size_t axis = 0; axis < matrices.heads.size(); ++axis)
    fits = fits && digits.follow({matrices.heads[axis], matrices.head_strides[axis]}, heads);
  if (!fits || down.loops.size() > 1 || across.loops.size() > 1 || heads.loops.size() > kMaxRank)
    return std::nullopt;
  const auto stride_of = [](const Nest& it) { return it.loops.empty() ? 0 : it.loops[0].stride; };
  Placed result{tensor, digits.first(), {{}, {}, stride_of(down), stride_of(across)}};
  for (const Loop& loop : heads.loops) {
    result.matrices.heads.push_back(loop.length);
    result.matrices.head_strides.push_back(loop.stride);
  }
  return result;
}

// The tensor that holds the elements of `id`, and where they are in it.
std::pair<TensorId, std::optional<Nest>> traced(const Graph& graph, const Group& group,
                                                TensorId id) {
  for (const OperationId view : group.views) {
    const Operation& operation = graph.operations[view];
    if (std::ranges::count(operation.outputs, id) == 0) continue;
    const auto [base, nest] = traced(graph, group, operation.inputs[0]);
    return {base, composed(nest, sources_of(copy_into(graph, operation, id), graph.tensors[id]))};
  }
  return {id, Nest::whole(graph.tensors[id])};
}

class Absorber {
 public:
  Absorber(const std::vector<Group>& groups, const Partition& partition)
      : graph_(partition.graph), uses_(partition.uses) {
    for (const Group& group : groups) {
      if (group.operations().size() == 1) free_.insert(group.main);
    }
  }

  bool is_taken(OperationId id) const { return taken_.contains(id); }

  void absorb_into(Group& attention) {
    const Node node = graph_.node(graph_.operations[attention.main]);
    if (node.input(Attention::kKeys).elements() == 0) return;
    Group wider = attention;
    wider.views = views_before(attention.main);
    if (std::ranges::all_of(kMatrices, [&](size_t i) {
          return is_as_good(placed_operand(graph_, wider, i), placed_operand(graph_, attention, i));
        })) {
      attention = wider;
    }
    for (wider = attention; extend_tail(wider);) {
      if (is_as_good(placed_result(graph_, wider), placed_result(graph_, {attention.main})))
        attention = wider;
    }
    taken_.insert(attention.views.begin(), attention.views.end());
    taken_.insert(attention.tail.begin(), attention.tail.end());
  }

 private:
  static constexpr std::array<size_t, 3> kMatrices{Attention::kQueries, Attention::kKeys,
                                                   Attention::kValues};
  static constexpr size_t kMostViews = 32;

  // Rows that were contiguous must stay so.
  static bool is_as_good(const std::optional<Placed>& after, const std::optional<Placed>& before) {
    return after &&
           (after->matrices.column_stride == 1 || before.value().matrices.column_stride != 1);
  }

  bool is_move(std::optional<OperationId> id) const {
    if (!id || !free_.contains(*id) || is_taken(*id)) return false;
    const Operation& operation = graph_.operations[*id];
    return std::ranges::all_of(operation.outputs, [&](TensorId output) {
      return copy_into(graph_, operation, output).has_value();
    });
  }

  // A move is taken if all of its readers are. They come later, so they are decided first.
  std::vector<OperationId> views_before(OperationId attention) const {
    const std::vector<TensorId>& operands = graph_.operations[attention].inputs;
    std::set<OperationId> candidates;
    std::vector<OperationId> views;
    const auto consider = [&](TensorId id) {
      if (is_move(uses_.producer(id))) candidates.insert(uses_.producer(id).value());
    };
    const auto is_hidden = [&](TensorId id) {
      const auto is_inside = [&](OperationId reader) {
        return reader == attention || std::ranges::count(views, reader) > 0;
      };
      return !uses_.is_output(id) && std::ranges::all_of(uses_.readers(id), is_inside) &&
             std::count(operands.begin() + kMatrices.size(), operands.end(), id) == 0;
    };
    for (const size_t i : kMatrices) consider(operands[i]);
    while (!candidates.empty() && views.size() < kMostViews) {
      const OperationId last = candidates.extract(std::prev(candidates.end())).value();
      if (!std::ranges::all_of(graph_.operations[last].outputs, is_hidden)) continue;
      views.push_back(last);
      consider(graph_.operations[last].inputs[0]);
    }
    return views;
  }

  bool extend_tail(Group& group) const {
    const auto next = uses_.sole_reader(graph_.operations[group.last()].outputs[0]);
    if (!is_move(next) || graph_.operations[*next].outputs.size() > 1) return false;
    group.tail.push_back(*next);
    return group.tail.size() <= kMostViews;
  }

  const Graph& graph_;
  const Uses& uses_;
  std::set<OperationId> free_;
  std::set<OperationId> taken_;
};

}  // namespace

std::optional<Placed> placed_operand(const Graph& graph, const Group& group, size_t input) {
  const Operation& operation = graph.operations[group.main];
  const Node node = graph.node(operation);
  const Attention::Geometry sizes = operation.as<Attention>()->geometry(node);
  const HeadMatrices matrices = operation.as<Attention>()->matrices(node, sizes.batch, input);
  const auto [base, nest] = traced(graph, group, node.input_id(input));
  if (base == node.input_id(input)) return Placed{base, 0, matrices};
  return placed(base, nest, matrices, input == Attention::kQueries ? sizes.rows : sizes.length,
                input == Attention::kValues ? sizes.width : sizes.depth);
}

std::optional<Placed> placed_result(const Graph& graph, const Group& group) {
  const TensorId last = graph.operations[group.last()].outputs[0];
  std::optional<Nest> nest = Nest::whole(graph.tensors[last]);
  for (auto id = group.tail.rbegin(); id != group.tail.rend(); ++id) {
    const Operation& move = graph.operations[*id];
    const Tensor& input = graph.node(move).input();
    if (input.elements() != graph.tensors[last].elements()) return std::nullopt;
    nest = composed(nest, sources_of(reversed(copy_into(graph, move, move.outputs[0])), input));
  }
  const Operation& operation = graph.operations[group.main];
  const Attention::Geometry sizes = operation.as<Attention>()->geometry(graph.node(operation));
  const HeadMatrices dense{{sizes.heads()}, {sizes.rows * sizes.width}, sizes.width, 1};
  return placed(last, nest, dense, sizes.rows, sizes.width);
}

std::vector<Group> with_views(std::vector<Group> groups, const Partition& partition) {
  Absorber absorber(groups, partition);
  for (Group& group : groups) {
    if (partition.graph.operations[group.main].is_one_of<Attention>()) absorber.absorb_into(group);
  }
  std::erase_if(groups, [&](const Group& group) { return absorber.is_taken(group.main); });
  std::ranges::sort(groups, {}, &Group::last);
  return groups;
}

}  // namespace plait::gpu
