// A model halfway to a Program: optimized, with its back ends open, but not yet placed.
#pragma once

#include "runtime/options.h"
#include "runtime/program.h"

namespace plait {

struct Compilation {
  const Model& model;
  const Options& options;
  Model optimized;
  std::shared_ptr<Resources> resources;
  Ledger* ledger = nullptr;  // the caller's own prices, if it has any

  Executor executor() const { return options.executor.value_or(Executor::linear); }
  Schedule manual_schedule() const;
  std::shared_ptr<const Program> program(const Schedule& schedule) const&;
  std::shared_ptr<const Program> program(Schedule schedule) &&;
};

}  // namespace plait
