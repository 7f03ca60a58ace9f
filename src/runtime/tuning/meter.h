// Measures what the HEFT scheduler needs to know, by really running it on zeros.
#pragma once

#include "runtime/compilation.h"
#include "schedule/by_cost.h"

namespace plait {

// A scheduler for each of the job's graphs, with every price in hand.
class Appraisal final : Meter {
 public:
  explicit Appraisal(const Compilation& job);

  Schedule schedule(Executor executor) const;

 private:
  Groups groups(const Partition& partition, BackendId backend) override;
  double time_graph(const Graph& graph, BackendId backend) override;
  double time_transfer(BackendId backend, Direction direction, int64_t bytes) override;

  Resources& resources_;
  bool has_ledger_;
  Prices prices_;
  std::vector<CostScheduler> schedulers_;
};

// Microseconds for one call of `work`, from the quickest of a few batches. `wait` ends each batch.
double time_in_batches(FunctionRef<void()> work, FunctionRef<void()> wait);

ChargedBytes zeros(size_t bytes, const MemoryBudget& memory);

}  // namespace plait
