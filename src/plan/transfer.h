// The step that copies a tensor between the plain domain and a back end's, on that back end's
// queue.
#pragma once

#include "backends/step.h"
#include "schedule/domains.h"

namespace plait {

struct Transfer {
  TensorId from;
  TensorId to;
};

std::unique_ptr<Step> transfer_step(const Graph& graph, Transfer transfer, Direction direction);

}  // namespace plait
