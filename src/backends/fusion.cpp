#include "backends/fusion.h"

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
    if (const auto add = next_binary(group, Binary::Kind::add)) {
      const Node node = graph_.node(graph_.operations[*add]);
      if (node.input(0).shape == node.input(1).shape) {
        group.residual = node.input_id(node.input_id(0) == result_of(group) ? 1 : 0);
        taken_.insert(*(group.add = add));
        if (extras_.padded_residual) take_channel_padding(group);
      }
    }
    if (const auto prelu = next_binary(group, Binary::Kind::prelu)) {
      if (is_channel_prelu(graph_.operations[*prelu])) taken_.insert(*(group.prelu = prelu));
    }
    if (const auto unary = next_in(group); unary && extras_.unary) {
      if (graph_.operations[*unary].as<Unary>() != nullptr) taken_.insert(*(group.unary = unary));
    }
    return group;
  }

 private:
  TensorId result_of(const Group& group) const {
    return graph_.operations[group.last()].outputs[0];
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

StepInfo Group::info(const Graph& graph, std::string kernel) const {
  StepInfo info = StepInfo::of(graph, main, std::move(kernel));
  if (add) {
    // Each residual element is read just before its place is written.
    if (!pad && std::ranges::count(info.inputs, residual) == 0) info.overwritable = {residual};
    info.inputs.push_back(residual);
    info.operations.push_back(*add);
  }
  for (const auto& more : {pad, prelu, unary}) {
    if (more) info.operations.push_back(*more);
  }
  info.outputs = graph.operations[last()].outputs;
  return info;
}

std::vector<Group> fuse(const Partition& partition, ExtraFusions extras) {
  // Backwards, so that an add between two products joins the later one and nothing has to wait.
  Fuser fuser(partition, extras);
  std::vector<Group> groups;
  for (auto id = partition.operations.rbegin(); id != partition.operations.rend(); ++id) {
    if (partition.graph.operations[*id].is_product()) groups.push_back(fuser.group_from(*id));
  }
  for (const OperationId id : partition.operations) {
    if (!partition.graph.operations[id].is_product() && !fuser.is_taken(id)) groups.push_back({id});
  }
  std::ranges::sort(groups, {}, &Group::last);
  return groups;
}

}  // namespace plait
