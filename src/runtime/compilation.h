// A model halfway to a Program: optimized, with its back ends open, but not yet placed.
#pragma once

#include "runtime/options.h"
#include "runtime/program.h"

namespace plait {

struct Schedule {
  Placement placement;
  Executor executor = Executor::linear;
};

struct Compilation {
  const Model& model;
  const Options& options;
  Graph graph;
  std::shared_ptr<Resources> resources;

  std::shared_ptr<const Program> program(const Schedule& schedule) const {
    return std::make_shared<const Program>(
        graph, schedule.placement, PlanSettings{schedule.executor, options.planner}, resources);
  }
};

}  // namespace plait
