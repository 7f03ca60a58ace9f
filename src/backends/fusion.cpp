#include "backends/fusion.h"

#include <functional>
#include <set>

namespace plait {
namespace {

class Fuser {
 public:
  Fuser(const Partition& partition, ExtraFusions extras)
      : partition_(partition), graph_(partition.graph), extras_(extras) {}

  bool is_taken(OperationId id) const { return taken_.contains(id); }

  Group group_from(OperationId product) {
    Group group{product};
    std::vector<OperationId> views = views_after(product);
    const Group viewed{views.empty() ? product : views.back()};
    if (const auto add = next_binary(viewed, Binary::Kind::add)) {
      const Node node = graph_.node(graph_.operations[*add]);
      if (node.input(0).shape == node.input(1).shape && has_rows_of(node.output(), group)) {
        group.residual = node.input_id(node.input_id(0) == result_of(viewed) ? 1 : 0);
        taken_.insert(views.begin(), views.end());
        group.views = std::move(views);
        taken_.insert(*(group.add = add));
        if (extras_.padded_residual) take_channel_padding(group);
      }
    }
    if (const auto prelu = next_binary(group, Binary::Kind::prelu)) {
      if (is_channel_prelu(graph_.operations[*prelu])) taken_.insert(*(group.prelu = prelu));
    }
    return with_tail(std::move(group));
  }

  Group with_rotary(Group append) {
    const TensorId rows = graph_.operations[append.main].inputs[Append::kRows];
    const auto last = partition_.uses.producer(rows);
    if (is_free(last) && graph_.operations[*last].is_one_of<Rotary>() &&
        partition_.uses.sole_reader(rows)) {
      taken_.insert(*(append.rotary = last));
    }
    return append;
  }

  Group with_tail(Group group) {
    if (extras_.continues == nullptr) return group;
    for (auto next = next_in(group); next && is_near(group, *next) &&
                                     extras_.continues(graph_, group, graph_.operations[*next]);
         next = next_in(group)) {
      taken_.insert(group.tail.emplace_back(*next));
    }
    return group;
  }

 private:
  TensorId result_of(const Group& group) const {
    return graph_.operations[group.last()].outputs[0];
  }

  bool has_rows_of(const Tensor& tensor, const Group& group) const {
    const Shape& shape = graph_.tensors[result_of(group)].shape;
    return tensor.shape == shape ||
           (tensor.rank() > 0 && !shape.empty() && tensor.shape.back() == shape.back());
  }

  // Those that follow each other, and leave every element where it is.
  std::vector<OperationId> views_after(OperationId product) const {
    std::vector<OperationId> views;
    if (!extras_.adds_through_views) return views;
    for (auto next = next_in({product}); next; next = next_in({*next})) {
      const Operation& operation = graph_.operations[*next];
      const Node node = graph_.node(operation);
      const std::vector<Piece> pieces = pieces_of(graph_, operation);
      if (node.input().dtype != DType::f32 || !node.has_one_variable_input() ||
          pieces.size() != 1 || pieces[0].input != node.input_id()) {
        break;
      }
      views.push_back(*next);
    }
    return views;
  }

  // A run waits for its last operation, and so keeps its first one's inputs alive until then. That
  // must not be across a layer.
  bool is_near(const Group& group, OperationId next) const {
    constexpr size_t kFurthest = 256;
    if (graph_.operations[group.main].is_product()) return true;
    const auto first = graph_.operations.begin() + index_of(group.last());
    const size_t distance = index_of(next) - index_of(group.last());
    return distance <= kFurthest &&
           std::none_of(first, first + distance, std::mem_fn(&Operation::has_weights));
  }

  bool is_free(std::optional<OperationId> id) const {
    return id && partition_.contains(*id) && !is_taken(*id);
  }

  std::optional<OperationId> next_in(const Group& group) const {
    const auto reader = partition_.uses.sole_reader(result_of(group));
    const bool has_epilogue = is_numeric(graph_.tensors[result_of(group)], kFloat32 | kQuantized8);
    return has_epilogue && is_free(reader) ? reader : std::nullopt;
  }

  std::optional<OperationId> next_binary(const Group& group, Binary::Kind kind) const {
    const auto reader = next_in(group);
    const auto* binary = reader ? graph_.operations[*reader].as<Binary>() : nullptr;
    return binary != nullptr && binary->kind == kind ? reader : std::nullopt;
  }

  void take_channel_padding(Group& group) {
    const auto pad = partition_.uses.producer(group.residual);
    if (!is_free(pad) || !partition_.uses.sole_reader(group.residual)) return;
    if (!appends_zero_channels(graph_.operations[*pad])) return;
    taken_.insert(*(group.pad = pad));
    group.residual = graph_.operations[*pad].inputs[0];
  }

  bool appends_zero_channels(const Operation& operation) const {
    const Node node = graph_.node(operation);
    if (operation.as<Pad>() == nullptr || node.has_input(2)) return false;
    const Tensor& x = node.input();
    if (x.dtype != DType::f32 || x.rank() == 0 || x.elements() == 0) return false;
    Shape widened = x.shape;
    widened.back() += Pad::after(node, std::ssize(widened) - 1);
    return widened == node.output().shape;
  }

  bool is_channel_prelu(const Operation& prelu) const {
    const Node node = graph_.node(prelu);
    const Tensor& slopes = node.input(1);
    return slopes.dtype == DType::f32 && slopes.is_constant() &&
           prelu.as<Binary>()->activation.is_identity() &&
           node.input(0).shape == node.output().shape &&
           (slopes.elements() == 1 || slopes.elements() == slopes.shape.back());
  }

  const Partition& partition_;
  const Graph& graph_;
  ExtraFusions extras_;
  std::set<OperationId> taken_;
};

}  // namespace

std::vector<OperationId> Group::operations() const {
  std::vector<OperationId> all{main};
  for (const auto& more : {add, pad, prelu, rotary}) {
    if (more) all.push_back(*more);
  }
  all.insert(all.end(), views.begin(), views.end());
  all.insert(all.end(), tail.begin(), tail.end());
  return all;
}

StepInfo Group::info(const Graph& graph, std::string kernel) const {
  StepInfo info = StepInfo::of(graph, main, std::move(kernel));
  info.operations = operations();
  if (add) {
    // Each residual element is read just before its place is written.
    if (!pad && std::ranges::count(info.inputs, residual) == 0) info.overwritable = {residual};
    info.inputs.push_back(residual);
  }
  if (rotary) {
    std::erase(info.inputs, graph.operations[*rotary].outputs[0]);
    std::ranges::copy(graph.operations[*rotary].inputs, std::back_inserter(info.inputs));
  }
  info.outputs = graph.operations[before_tail()].outputs;
  for (const OperationId id : tail) {
    std::ranges::remove_copy(graph.operations[id].inputs, std::back_inserter(info.inputs),
                             info.outputs[0]);
    info.outputs = graph.operations[id].outputs;
  }
  if (views.empty()) return info;
  for (const OperationId id : views) info.inputs.push_back(graph.operations[id].inputs[0]);
  for (const OperationId id : info.operations) {
    for (const TensorId inner : graph.operations[id].outputs) std::erase(info.inputs, inner);
  }
  return info;
}

std::vector<Group> fuse(const Partition& partition, ExtraFusions extras) {
  // Backwards, so that an add between two products joins the later one and nothing has to wait.
  Fuser fuser(partition, extras);
  std::vector<Group> groups;
  for (auto id = partition.operations.rbegin(); id != partition.operations.rend(); ++id) {
    const Operation& operation = partition.graph.operations[*id];
    if (operation.is_product()) groups.push_back(fuser.group_from(*id));
    if (extras.rotated_appends && operation.is_one_of<Append>())
      groups.push_back(fuser.with_rotary({*id}));
  }
  for (const OperationId id : partition.operations) {
    const Operation& operation = partition.graph.operations[id];
    if (operation.is_product() || fuser.is_taken(id)) continue;
    if (extras.rotated_appends && operation.is_one_of<Append>()) continue;
    groups.push_back(operation.is_one_of<Unary, Binary>() ? fuser.with_tail({id}) : Group{id});
  }
  std::ranges::sort(groups, {}, &Group::last);
  return groups;
}

}  // namespace plait
