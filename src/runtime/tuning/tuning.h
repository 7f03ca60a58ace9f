// Tuning: HEFT's plans race each single back end on the whole model, and the winner is remembered.
// A prediction can be wrong; a race makes sure that another device never makes a model slower.
#pragma once

#include "runtime/tuning/verdict.h"

namespace plait {

struct Contestant {
  std::string name;  // such as "cpu alone"
  Verdict verdict;
  std::optional<double> predicted_us;
  std::optional<double> measured_us;
  std::string failure;  // why there is no measurement
};

struct Tuning {
  std::vector<Contestant> contestants;
  size_t winner = 0;
  std::string cache_folder;  // where the winner is remembered; empty if it could not be
  std::shared_ptr<const Program> program;  // the winner's; only `tune` makes it
};

Tuning run_tuning(const Compilation& job);

// What was remembered, or else the winner of a new tuning.
Schedule tuned_schedule(const Compilation& job);

}  // namespace plait
