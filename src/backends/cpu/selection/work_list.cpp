#include "backends/cpu/selection/work_list.h"

#include <set>

#include "backends/cpu/drivers/element_run.h"

namespace plait::cpu {
namespace {

// Too low: panels are padded, and Winograd's weights are larger.
size_t estimate_packed_bytes(const Partition& partition, const InstructionSet& set) {
  size_t bytes = 0;
  std::set<const std::byte*> seen;
  for (const OperationId id : partition.operations) {
    const Operation& operation = partition.graph.operations[id];
    const Node node = partition.graph.node(operation);
    if (!operation.is_product() || !node.input(1).is_constant()) continue;
    if (!seen.insert(node.input(1).constant.data()).second) continue;
    bytes += keeps_weights_packed(partition.graph, operation)
                 ? panels_for(partition.graph, operation, set).bytes()
                 : node.input(1).elements() * 4 / set.products(node.input().dtype, 1).depth;
  }
  return bytes;
}

std::vector<Job> jobs_for(const std::vector<Group>& groups, FunctionRef<Job(const Group&)> make) {
  std::vector<Job> jobs;
  jobs.reserve(groups.size());
  for (const Group& group : groups) jobs.push_back(make(group));
  return jobs;
}

}  // namespace

std::vector<OperationId> Work::operations() const {
  if (attention != nullptr) return attention->operations;
  if (layer != nullptr) return layer->operations();
  if (chain == nullptr) return job.group.operations();
  std::vector<OperationId> all;
  for (const Job* link : {chain->expansion, chain->depthwise, chain->projection}) {
    if (link != nullptr) std::ranges::copy(link->group.operations(), std::back_inserter(all));
  }
  return all;
}

WorkList::WorkList(const Partition& partition, const InstructionSet& set,
                   const CompileContext& context, const Settings& settings)
    : groups_(fuse(
          partition,
          {.continues = ElementRun::continues, .padded_residual = true, .rotated_appends = true})),
      pool_(estimate_packed_bytes(partition, set)),
      jobs_(jobs_for(groups_,
                     [&](const Group& group) {
                       return Job{partition.graph,   group, set, context, pool_, settings.winograd,
                                  settings.precision};
                     })),
      chains_(jobs_, partition.uses),
      attentions_(partition),
      layers_(jobs_, partition.uses) {}

std::vector<Work> WorkList::items() const {
  std::vector<Work> items;
  items.reserve(jobs_.size());
  for (const Job& job : jobs_) {
    const Work work{job, chains_.containing(job), attentions_.containing(job),
                    layers_.containing(job)};
    if (work.layer != nullptr && &job != work.layer->products[0]) continue;
    if (work.attention != nullptr && job.group.main != work.attention->last()) continue;
    if (work.chain == nullptr || &job == &work.chain->last()) items.push_back(work);
  }
  return items;
}

}  // namespace plait::cpu
