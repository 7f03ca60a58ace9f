// The HEFT scheduler: prices a graph, at the shapes that the file declares, and places it by cost.
//
// The listed back ends compete for each unit that they all accept. A unit under a rule, or that no
// listed back end can run and be timed on, stays where the manual scheduler puts it.
#pragma once

#include "schedule/domains.h"
#include "schedule/heft.h"
#include "schedule/prices.h"
#include "schedule/rules.h"

namespace plait {

struct CostedPlacement {
  Placement placement;
  double predicted_us = 0;
};

class CostScheduler {
 public:
  // Measures whatever the prices lack. The graph, the lineup and the prices outlive the scheduler.
  CostScheduler(const Graph& graph, const Lineup& lineup, const Rules& rules, Prices& prices,
                Meter& meter, Evaluator evaluate, const Progress& progress);

  CostedPlacement place(Executor executor) const;

 private:
  // The processors are the back ends and, after them, the caller, who holds the graph's inputs and
  // takes its outputs.
  size_t caller() const { return lineup_.all.size(); }

  Contenders find_contenders(const Rules& rules) const;
  const std::vector<BackendId>& contenders(const Unit& unit) const {
    return contenders_[unit.operations[0]];
  }
  bool has_price(const Unit& unit) const;
  std::vector<double> times_of(const Unit& unit) const;
  heft::Transfer transfer(TensorId value, size_t from, size_t to) const;
  heft::Problem problem(Executor executor) const;
  std::string reason(const std::vector<double>& times) const;

  const Graph& graph_;
  DeclaredGraph declared_;
  const Lineup& lineup_;
  const Prices& prices_;
  Domains domains_;
  Placement manual_;
  Contenders contenders_;
  std::vector<Unit> units_;
};

}  // namespace plait
