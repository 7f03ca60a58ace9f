// Selection: which convolutions run together as a Chain.
#pragma once

#include <deque>
#include <map>

#include "backends/cpu/drivers/chain.h"

namespace plait::cpu {

class Chains {
 public:
  // The jobs are those of one partition, in their order.
  Chains(std::span<const Job> jobs, const Uses& uses);

  // Null if it runs alone.
  const Chain* containing(const Job& job) const;

 private:
  std::deque<Chain> chains_;
  std::map<const Job*, const Chain*> members_;
};

}  // namespace plait::cpu
