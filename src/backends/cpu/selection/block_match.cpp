#include "backends/cpu/selection/block_match.h"

namespace plait::cpu {
namespace {

// Whether it reads nothing but its input and constants, and so can run as early as any that does.
bool can_join(const Job& product) {
  return !product.group.add && !product.group.prelu && product.node().is_known(2);
}

int64_t inputs_of(const Job& product) {
  return product.operation().as<FullyConnected>()->geometry(product.node()).input_channels;
}

class LoneJobs {
 public:
  LoneJobs(std::span<const Job> jobs, const Uses& uses) : uses_(uses) {
    for (const Job& job : jobs) {
      if (job.group.tail.empty() && job.operation().is_one_of<LayerNorm, Binary>())
        lone_[job.group.main] = &job;
    }
  }

  const Job* norm_before(const BlockLayer& layer) const {
    const TensorId input = layer.products[0]->node().input_id();
    const Job* norm = find(uses_.producer(input));
    const bool fits = norm != nullptr && norm->operation().is_one_of<LayerNorm>() &&
                      !uses_.is_output(input) &&
                      uses_.readers(input).size() == layer.products.size() &&
                      norm->node().input().shape.back() == inputs_of(*layer.products[0]);
    return fits ? norm : nullptr;
  }

  const Job* gating_after(const BlockLayer& layer) const {
    if (layer.products.size() != 2) return nullptr;
    const std::optional<OperationId> reader = uses_.sole_reader(layer.products[0]->result());
    const Job* job =
        reader == uses_.sole_reader(layer.products[1]->result()) ? find(reader) : nullptr;
    const Binary* binary = job != nullptr ? job->operation().as<Binary>() : nullptr;
    const bool fits = binary != nullptr && binary->kind == Binary::Kind::multiply &&
                      job->node().input(0).shape == job->node().input(1).shape;
    return fits ? job : nullptr;
  }

 private:
  const Job* find(std::optional<OperationId> id) const {
    const auto found = id ? lone_.find(*id) : lone_.end();
    return found != lone_.end() ? found->second : nullptr;
  }

  const Uses& uses_;
  std::map<OperationId, const Job*> lone_;  // the jobs that are one operation
};

}  // namespace

BlockLayers::BlockLayers(std::span<const Job> jobs, const Uses& uses) {
  std::map<std::pair<TensorId, int64_t>, BlockLayer*> open;  // by the input, and its rows' length
  for (const Job& job : jobs) {
    if (!keeps_weights_packed(job.graph, job.operation())) continue;
    BlockLayer* own = nullptr;
    BlockLayer*& layer = can_join(job) ? open[{job.node().input_id(), inputs_of(job)}] : own;
    if (layer == nullptr || layer->products.size() == BlockLayer::kMostProducts)
      layer = &layers_.emplace_back();
    layer->products.push_back(&job);
  }
  if (layers_.empty()) return;
  const LoneJobs lone(jobs, uses);
  for (BlockLayer& layer : layers_) {
    layer.norm = lone.norm_before(layer);
    layer.gating = lone.gating_after(layer);
    for (const Job* job : layer.jobs()) members_[job] = &layer;
  }
}

const BlockLayer* BlockLayers::containing(const Job& job) const {
  const auto member = members_.find(&job);
  return member != members_.end() ? member->second : nullptr;
}

}  // namespace plait::cpu
