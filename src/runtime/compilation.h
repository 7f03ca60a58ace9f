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
  Model optimized;
  std::shared_ptr<Resources> resources;

  // The one that a Schedule is for. The other graphs are placed manually.
  const Graph& graph() const { return optimized.main(); }
  std::shared_ptr<const Program> program(const Schedule& schedule) const;
};

}  // namespace plait
