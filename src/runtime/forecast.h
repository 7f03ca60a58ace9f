// The shapes that a run would give, as far as they can be told without running.
#pragma once

#include "runtime/program.h"

namespace plait {

// Nothing stands for a shape that only a run can tell.
using Forecast = std::vector<std::optional<Shape>>;

// Throws if a run is sure to refuse such inputs.
Forecast forecast_outputs(const Program& program, GraphId graph, const Forecast& inputs);

}  // namespace plait
