#include "schedule/placement.h"

namespace plait {

std::string to_string(Executor executor) {
  switch (executor) {
    case Executor::linear: return "linear";
    case Executor::dataflow: return "dataflow";
    case Executor::parallel: break;
  }
  return "parallel";
}

std::optional<BackendId> Lineup::find(std::string_view wanted) const {
  for (const BackendId id : all.ids()) {
    if (name(id) == wanted) return id;
  }
  return std::nullopt;
}

}  // namespace plait
