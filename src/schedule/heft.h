// HEFT (Topcuoglu, Hariri and Wu, 2002), on plain numbers: tasks are taken by falling upward rank,
// and each goes to the processor where it would finish first, in the earliest gap that holds it.
//
// That choice is greedy. It never pays for a transfer that only later tasks would earn back, and it
// will enter a processor that is costly to leave. So the pass also runs with a look-ahead (the
// optimistic cost table of Arabnejad and Barbosa, 2014), and once favouring each processor alone.
// The shortest of these schedules wins.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <vector>

namespace plait::heft {

inline constexpr double kImpossible = std::numeric_limits<double>::infinity();

struct Task {
  std::vector<double> times;   // on each processor; at least one is possible
  std::vector<size_t> inputs;  // values
};

struct Transfer {
  double time = 0;
  size_t processor = 0;  // the one that it keeps busy
};

struct Problem {
  std::vector<Task> tasks;        // each after those that it reads from
  std::vector<size_t> producers;  // the task that makes each value
  // For each processor. Those on one timeline never work at the same time, because they share cores
  // or because the executor has one thread.
  std::vector<size_t> timelines;
  // Between two different processors. A value makes each trip once, however many tasks read it.
  std::function<Transfer(size_t value, size_t from, size_t to)> transfer;
};

struct Schedule {
  std::vector<size_t> processors;  // for each task
  double length = 0;
};

Schedule solve(const Problem& problem);

// How long a given assignment takes, by the same model.
double length_of(const Problem& problem, const std::vector<size_t>& processors);

}  // namespace plait::heft
