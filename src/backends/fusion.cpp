#include "backends/fusion.h"

#include <set>

namespace plait {
namespace {

class Fuser {
 public:
  explicit Fuser(const Partition& partition) : partition_(partition), graph_(partition.graph) {}

  bool is_taken(OperationId id) const { return taken_.contains(id); }

  Group group_from(OperationId product) {
    Group group{product};
    if (const auto add = next_binary(group, Binary::Kind::add)) {
      const Node node = graph_.node(graph_.operations[*add]);
      if (node.input(0).shape == node.input(1).shape) {
        group.residual = node.input_id(node.input_id(0) == result_of(group) ? 1 : 0);
        taken_.insert(*(group.add = add));
      }
    }
    if (const auto prelu = next_binary(group, Binary::Kind::prelu)) {
      if (is_channel_prelu(graph_.operations[*prelu])) taken_.insert(*(group.prelu = prelu));
    }
    return group;
  }

 private:
  TensorId result_of(const Group& group) const {
    return graph_.operations[group.last()].outputs[0];
  }

  std::optional<OperationId> next_binary(const Group& group, Binary::Kind kind) const {
    const auto reader = partition_.uses.sole_reader(result_of(group));
    if (!reader || !partition_.contains(*reader) || is_taken(*reader)) return std::nullopt;
    const auto* binary = graph_.operations[*reader].as<Binary>();
    if (binary == nullptr || binary->kind != kind) return std::nullopt;
    const bool has_epilogue = is_numeric(graph_.tensors[result_of(group)], kFloat32 | kQuantized8);
    return has_epilogue ? reader : std::nullopt;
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
  std::set<OperationId> taken_;
};

}  // namespace

StepInfo Group::info(const Graph& graph, std::string kernel) const {
  StepInfo info = StepInfo::of(graph, main, std::move(kernel));
  if (add) {
    // Each residual element is read just before its place is written.
    if (std::ranges::count(info.inputs, residual) == 0) info.overwritable = {residual};
    info.inputs.push_back(residual);
    info.operations.push_back(*add);
  }
  if (prelu) info.operations.push_back(*prelu);
  info.outputs = graph.operations[last()].outputs;
  return info;
}

std::vector<Group> fuse(const Partition& partition) {
  // Backwards, so that an add between two products joins the later one and nothing has to wait.
  Fuser fuser(partition);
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
