// Runs a custom operator's registered kernel, for any back end in host memory.
#pragma once

#include "backends/backend.h"

namespace plait {

std::unique_ptr<Step> custom_step(const Graph& graph, OperationId id,
                                  const CompileContext& context);

}  // namespace plait
