#include "backends/gpu/narrowing.h"

#include <map>
#include <set>

#include "backends/gpu/products/few_rows.h"
#include "backends/gpu/views.h"

namespace plait::gpu {
namespace {

// What a group's kernel allows of its operands. It wants any other as it is.
struct Roles {
  std::vector<TensorId> free;
  std::vector<TensorId> alike;  // free, but all of one type
  bool gains = false;           // if those are narrow
  // The main operation's inputs from here on are wanted as they are, even if they have another
  // role.
  size_t first_fixed = SIZE_MAX;
};

bool is_copying(const Operation& operation) {
  return std::visit([]<class Op>(const Op& /*op*/) { return Copying<Op>; }, operation.attributes);
}

Roles roles_in(const Graph& graph, const Group& group) {
  const Operation& main = graph.operations[group.main];
  const Node node = graph.node(main);
  const TensorId y = graph.operations[group.last()].outputs[0];
  if (main.is_one_of<Conv, FullyConnected, TransposeConv>() && !node.input(1).blocks) {
    const bool is_light = node.output().elements() <= kFewRows * node.output().shape.back();
    return {{y, group.residual}, {node.input_id()}, !is_light, 1};
  }
  if (main.is_one_of<Pool>()) return {{y}, {node.input_id()}, true};
  if (main.is_one_of<Attention>()) {
    const auto base = [&](size_t i) { return placed_operand(graph, group, i).value().tensor; };
    return {.free = {y},
            .alike = {base(Attention::kQueries), base(Attention::kKeys), base(Attention::kValues)},
            .gains = true,
            .first_fixed = Attention::kKeyCounts};
  }
  if (main.is_one_of<Unary, LayerNorm>()) return {.free = {y, node.input_id()}, .first_fixed = 1};
  if (main.is_one_of<Binary>()) return {{y, node.input_id(0), node.input_id(1)}};
  if (!main.is_one_of<Reshape, Concat, Pad>() && !is_copying(main)) return {};
  Roles roles{.alike = main.outputs};
  std::ranges::copy_if(main.inputs, std::back_inserter(roles.alike), [&](TensorId id) {
    return id != kAbsent && graph.tensors[id].dtype == node.output().dtype;
  });
  return roles;
}

std::vector<TensorId> fixed_operands(const Operation& main, const StepInfo& step,
                                     const Roles& roles) {
  const std::set<TensorId> alike(roles.alike.begin(), roles.alike.end());
  const auto has_role = [&](TensorId id) {
    return alike.contains(id) || std::ranges::count(roles.free, id) > 0;
  };
  std::vector<TensorId> fixed;
  std::ranges::remove_copy_if(step.inputs, std::back_inserter(fixed), has_role);
  std::ranges::remove_copy_if(step.outputs, std::back_inserter(fixed), has_role);
  for (size_t i = roles.first_fixed; i < main.inputs.size(); ++i) fixed.push_back(main.inputs[i]);
  return fixed;
}

// Sets of tensors that must have one type.
class Families {
 public:
  struct Family {
    TensorId parent = kAbsent;
    bool gains = false;
    bool must_stay = false;
  };

  Family& of(TensorId id) { return families_[root_of(id)]; }

  void join(TensorId a, TensorId b) {
    if (root_of(a) == root_of(b)) return;
    Family& joined = of(a);
    Family& other = of(b);
    joined.gains |= other.gains;
    joined.must_stay |= other.must_stay;
    other.parent = root_of(a);
  }

 private:
  TensorId root_of(TensorId id) {
    TensorId root = id;
    while (families_[root].parent != kAbsent) root = families_[root].parent;
    while (id != root) id = std::exchange(families_[id].parent, root);
    return root;
  }

  std::map<TensorId, Family> families_;
};

bool is_written_in(const Partition& partition, TensorId id) {
  const std::optional<OperationId> producer = partition.uses.producer(id);
  return producer && partition.contains(*producer);
}

bool is_private(TensorId id, const Partition& partition) {
  const auto is_here = [&](OperationId operation) { return partition.contains(operation); };
  const Tensor& tensor = partition.graph.tensors[id];
  return tensor.dtype == DType::f32 && tensor.elements() > 0 && !partition.uses.is_output(id) &&
         std::ranges::all_of(partition.uses.readers(id), is_here);
}

}  // namespace

std::vector<TensorId> tensors_to_narrow(std::span<const Group> groups, const Partition& partition) {
  const Graph& graph = partition.graph;
  Families families;
  std::vector<TensorId> written;
  for (const Group& group : groups) {
    const Roles roles = roles_in(graph, group);
    const StepInfo step = group.info(graph, "");
    for (const TensorId id : fixed_operands(graph.operations[group.main], step, roles))
      families.of(id).must_stay = true;
    for (const TensorId id : roles.alike) {
      families.join(roles.alike[0], id);
      families.of(id).gains |= roles.gains;
      families.of(id).must_stay |= !is_written_in(partition, id);
    }
    for (const TensorId id : step.outputs) families.of(id).must_stay |= !is_private(id, partition);
    std::ranges::copy(step.outputs, std::back_inserter(written));
  }
  std::erase_if(written,
                [&](TensorId id) { return !families.of(id).gains || families.of(id).must_stay; });
  return written;
}

}  // namespace plait::gpu
