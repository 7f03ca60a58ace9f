#include "backends/cpu/selection/attention_views.h"

namespace plait::cpu {
namespace {

// How many operations are followed back from an operand.
constexpr int kLongestPath = 8;

class RouteFinder {
 public:
  using Taken = std::map<OperationId, const FusedAttention*>;

  // If it `forks`, routes may share operations, as queries, keys and values from one product do.
  RouteFinder(const Partition& partition, const Taken& taken, bool forks)
      : partition_(partition), graph_(partition.graph), taken_(taken), forks_(forks) {}

  FusedAttention around(OperationId id) const {
    const Node node = node_of(id);
    FusedAttention fused{{id}, std::vector<StoredMatrices>(node.input_count())};
    fused.is_over_cache = is_over_cache(*operation(id).as<Attention>(), node);
    const auto take = [&](StoredMatrices& operand, Route route) {
      std::ranges::copy(route.views, std::back_inserter(fused.operations));
      std::ranges::copy(route.regroupings, std::back_inserter(fused.operations));
      operand.route = std::move(route);
    };
    for (size_t i = 0; i < node.input_count(); ++i) {
      if (!node.has_input(i) || i == Attention::kKeyCounts || i == Attention::kPositions) continue;
      const bool is_mask = i >= Attention::kFirstMask;
      const auto is_readable = [&](const StridedView& view) {
        return is_mask ? view.has_adjacent_columns()
                       : !fused.is_over_cache || view.has_whole_rows();
      };
      take(fused.inputs[i], route_to(node.input_id(i), forks_ && !is_mask, is_readable));
    }
    take(fused.output, route_from(node.output_id()));
    fused.lay_out(graph_);  // the routes were chosen to suit these shapes
    if (fused.is_over_cache) take_rotary(fused);
    std::sort(fused.operations.begin() + 1, fused.operations.end());
    fused.operations.erase(std::unique(fused.operations.begin(), fused.operations.end()),
                           fused.operations.end());
    return fused;
  }

  // Whether nothing needs a tensor that the routes do away with.
  bool is_closed(const FusedAttention& fused) const {
    const auto is_inside = [&](OperationId id) {
      return std::ranges::count(fused.operations, id) > 0;
    };
    const auto is_needed = [&](TensorId id) {
      return id != fused.output.tensor &&
             (partition_.uses.is_output(id) ||
              !std::ranges::all_of(partition_.uses.readers(id), is_inside) ||
              std::ranges::count(fused.inputs, id, &StoredMatrices::tensor) > 0);
    };
    return std::ranges::none_of(fused.operations, [&](OperationId id) {
      return id != fused.rotary && std::ranges::any_of(operation(id).outputs, is_needed);
    });
  }

 private:
  const Operation& operation(OperationId id) const { return graph_.operations[id]; }
  Node node_of(OperationId id) const { return graph_.node(operation(id)); }

  std::optional<OperationId> if_free(std::optional<OperationId> id) const {
    return id && partition_.contains(*id) && !taken_.contains(*id) ? id : std::nullopt;
  }
  // Either only if the tensor can be done away with.
  std::optional<OperationId> reader(TensorId id) const {
    return if_free(partition_.uses.sole_reader(id));
  }
  std::optional<OperationId> writer(TensorId id) const {
    return partition_.uses.sole_reader(id) ? if_free(partition_.uses.producer(id)) : std::nullopt;
  }

  bool regroups(std::optional<OperationId> id) const {
    return id && is_regrouping(graph_, operation(*id));
  }

  // The tensor as a view of the earliest one that it can be. `path` gets the operations between.
  StridedView view_of(TensorId id, bool forks, std::vector<OperationId>& path,
                      int steps = kLongestPath) const {
    const std::optional<OperationId> last =
        forks ? if_free(partition_.uses.producer(id)) : writer(id);
    if (steps > 0 && last &&
        (operation(*last).is_one_of<Transpose, Reshape, BroadcastTo>() ||
         (forks && operation(*last).is_one_of<Cut, Gather>()))) {
      StridedView view = view_of(node_of(*last).input_id(), forks, path, steps - 1);
      path.push_back(*last);
      if (view.pass_through(graph_, operation(*last), id)) return view;
    }
    path.clear();
    return StridedView::dense(graph_, id);
  }

  static bool is_over_cache(const Attention& op, const Node& node) {
    const auto is_narrow = [&](size_t i) { return node.input(i).dtype == DType::f16; };
    return op.reads_float16() && (node.has_input(Attention::kPositions) ||
                                  is_narrow(Attention::kKeys) || is_narrow(Attention::kValues));
  }

  void take_rotary(FusedAttention& fused) const {
    const TensorId queries = fused.inputs[Attention::kQueries].tensor;
    const std::optional<OperationId> last = writer(queries);
    if (!last || !operation(*last).is_one_of<Rotary>() ||
        graph_.tensors[queries].shape.back() != fused.sizes.depth)
      return;
    fused.operations.push_back(*(fused.rotary = last));
  }

  Route route_to(TensorId input, bool forks,
                 FunctionRef<bool(const StridedView&)> is_readable) const {
    Route route;
    if (const std::optional<OperationId> last = writer(input); regroups(last)) {
      route.regroupings = {*last};
      input = node_of(*last).input_id();
    }
    return is_readable(view_of(input, forks, route.views)) ? route : Route{};
  }

  Route route_from(TensorId output) const {
    Route route;
    while (regroups(reader(output))) {
      output = node_of(route.regroupings.emplace_back(*reader(output))).output_id();
    }
    const std::optional<OperationId> next = reader(output);
    if (!next || !operation(*next).is_one_of<Transpose>()) return {};
    const Shape order = node_of(*next).integers(1);
    route.views = {*next};
    return resolve_axis(order.back(), order.size()) == order.size() - 1 ? route : Route{};
  }

  const Partition& partition_;
  const Graph& graph_;
  const Taken& taken_;
  bool forks_;
};

}  // namespace

Attentions::Attentions(const Partition& partition) {
  const RouteFinder forking(partition, members_, true);
  const RouteFinder straight(partition, members_, false);
  for (const OperationId id : partition.operations) {
    if (partition.graph.operations[id].as<Attention>() == nullptr) continue;
    FusedAttention fused = forking.around(id);
    if (fused.is_over_cache || !forking.is_closed(fused)) fused = straight.around(id);
    for (const OperationId taken : attentions_.emplace_back(std::move(fused)).operations) {
      members_.emplace(taken, &attentions_.back());
    }
  }
}

const FusedAttention* Attentions::containing(const Job& job) const {
  const auto member = members_.find(job.group.main);
  return member != members_.end() ? member->second : nullptr;
}

}  // namespace plait::cpu
