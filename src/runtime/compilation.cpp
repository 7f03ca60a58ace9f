#include "runtime/compilation.h"

#include "schedule/manual.h"

namespace plait {

Schedule Compilation::manual_schedule() const {
  Schedule schedule{.executor = executor()};
  for (const Graph& graph : optimized.graphs) {
    schedule.placements.add(place_manually(graph, resources->lineup, options.rules));
  }
  return schedule;
}

std::shared_ptr<const Program> Compilation::program(const Schedule& schedule) const {
  return std::make_shared<const Program>(optimized, schedule, options, resources);
}

}  // namespace plait
