#include "runtime/compilation.h"

#include "schedule/manual.h"

namespace plait {

std::shared_ptr<const Program> Compilation::program(const Schedule& schedule) const {
  IdVector<GraphId, Placement> placements;
  for (const GraphId id : optimized.graphs.ids()) {
    placements.add(id == GraphId::main
                       ? schedule.placement
                       : place_manually(optimized.graphs[id], resources->lineup, options.rules));
  }
  return std::make_shared<const Program>(optimized, std::move(placements), schedule.executor,
                                         options, resources);
}

}  // namespace plait
