// Runs a bound Plan with the executor that it was planned for.
//
// However a run ends, every queue is idle afterwards, so a failure leaves the Session usable.
#pragma once

#include "execute/bound_plan.h"

namespace plait {

class Lanes;

class Executors {
 public:
  Executors(const Backends& backends, ThreadPool& pool);
  Executors(const Executors&) = delete;
  Executors& operator=(const Executors&) = delete;
  ~Executors();

  void run(BoundPlan& bound, Observer* observer);

 private:
  void run_linear(BoundPlan& bound, Observer* observer);
  void run_dataflow(BoundPlan& bound, Observer* observer);
  void run_parallel(BoundPlan& bound, Observer* observer);
  void abandon_lanes_after_fork();

  const Backends& backends_;
  ThreadPool& pool_;
  std::unique_ptr<Lanes> lanes_;
};

}  // namespace plait
