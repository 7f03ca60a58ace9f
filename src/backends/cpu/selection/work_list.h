// Selection: which operations of a partition run together.
#pragma once

#include "backends/cpu/cpu.h"
#include "backends/cpu/selection/attention_views.h"
#include "backends/cpu/selection/block_match.h"
#include "backends/cpu/selection/chain_match.h"

namespace plait::cpu {

// What becomes one step: a job alone, the chain or the attention that ends with it, or the
// products that begin with it.
struct Work {
  const Job& job;
  const Chain* chain = nullptr;
  const FusedAttention* attention = nullptr;
  const BlockLayer* layer = nullptr;

  std::vector<OperationId> operations() const;
};

// Making it packs no weights.
class WorkList {
 public:
  WorkList(const Partition& partition, const InstructionSet& set, const CompileContext& context,
           const Settings& settings);

  // In an order that is valid. They point into the WorkList.
  std::vector<Work> items() const;

 private:
  std::vector<Group> groups_;
  WeightPool pool_;
  std::vector<Job> jobs_;
  Chains chains_;
  Attentions attentions_;
  BlockLayers layers_;
};

}  // namespace plait::cpu
