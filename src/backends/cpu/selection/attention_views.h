// Selection: which of the operations that split and join an Attention's heads need no copy.
#pragma once

#include <deque>
#include <map>

#include "backends/cpu/drivers/attention.h"

namespace plait::cpu {

class Attentions {
 public:
  explicit Attentions(const Partition& partition);

  // Null if it is part of none.
  const FusedAttention* containing(const Job& job) const;

 private:
  std::deque<FusedAttention> attentions_;
  std::map<OperationId, const FusedAttention*> members_;
};

}  // namespace plait::cpu
