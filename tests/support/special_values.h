// Variants of a net whose inputs hold what fast paths tend to get wrong.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/net.h"

namespace plait::test {

// The net with NaN, infinities or huge numbers at a few places of its float inputs, or with flat
// rows there.
//
// A tolerance grows with the largest value in its tensor, so one huge number would hide every
// error. The outputs that do not read those places are therefore held to the tolerance of the clean
// net.
class SpoiltNet {
 public:
  static std::vector<SpoiltNet> variants_of(const Net& clean, uint64_t seed);

  const Net& net() const { return net_; }
  // What is wrong with a run's outputs, or "" if nothing is.
  std::string faults_in(const std::vector<Tensor>& results) const;

 private:
  SpoiltNet(std::string name, Net net);
  // `tainted` has NaN where this net has its special values.
  void hold_bystanders_to(const Net& clean, const Net& tainted);
  void judge_bystanders_only();

  std::string name_;
  Net net_;
  std::vector<Values> tolerances_;  // for each element of each output; NaN allows anything
};

// The net with another length on one axis of its inputs, which the seed chooses. Nothing if the
// graph needs that axis as it is.
std::optional<Net> resized(const Net& net, uint64_t seed, int64_t length);
inline std::optional<Net> emptied(const Net& net, uint64_t seed) { return resized(net, seed, 0); }

}  // namespace plait::test
