// The bookkeeping of one run over a Plan's strands: which are ready, and which is the most urgent.
// It allocates only when it is made, and leaves locking to its user.
#pragma once

#include "plan/plan.h"

namespace plait {

class Dispatcher {
 public:
  explicit Dispatcher(const std::vector<Strand>& strands);

  void restart();
  // From one lane or, if none is given, from any.
  std::optional<size_t> take(std::optional<BackendId> lane = {});
  void complete(size_t strand);

  bool has_ready(BackendId lane) const { return ready_.contains(lane) && !ready_[lane].empty(); }
  bool is_done() const { return remaining_ == 0; }

 private:
  bool is_less_urgent(size_t a, size_t b) const;
  void release(size_t strand);

  const std::vector<Strand>& strands_;
  std::vector<size_t> waiting_;                     // for how many predecessors
  IdVector<BackendId, std::vector<size_t>> ready_;  // heaps
  size_t remaining_ = 0;
};

}  // namespace plait
