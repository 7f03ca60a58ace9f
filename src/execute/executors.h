// Runs a bound Plan with the executor that it was planned for.
//
// However a run ends, every queue is idle afterwards, so a failure leaves the Session usable.
#pragma once

#include "execute/bound_plan.h"
#include "execute/transfers_in_flight.h"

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
  // Enqueues `count` steps of one back end, on the calling thread.
  void run_steps(BoundPlan& bound, BackendId backend, size_t count,
                 FunctionRef<size_t(size_t)> index_at, Crew& crew, Observer* observer);
  void abandon_lanes_after_fork();

  const Backends& backends_;
  ThreadPool& pool_;
  TransfersInFlight transfers_;
  std::unique_ptr<Lanes> lanes_;
};

}  // namespace plait
