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

std::shared_ptr<const Program> Compilation::program(const Schedule& schedule) const& {
  return Compilation(*this).program(schedule);
}

std::shared_ptr<const Program> Compilation::program(Schedule schedule) && {
  return std::make_shared<const Program>(std::move(optimized), std::move(schedule), options,
                                         resources);
}

}  // namespace plait
