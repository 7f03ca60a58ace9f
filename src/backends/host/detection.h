// Non-maximum suppression on the host.
//
// Scores are thresholded first, and candidates leave a heap only until enough are picked. So of a
// detector's thousands of boxes, only the few that get that far are ever decoded.
#pragma once

#include "backends/host/host_call.h"
#include "graph/ops/selection.h"

namespace plait {

size_t suppression_scratch_bytes(const SuppressBoxes& op, const Node& node);
size_t suppression_scratch_bytes(const Detect& op, const Node& node);

void run_suppression(const SuppressBoxes& op, HostCall& call);
void run_suppression(const Detect& op, HostCall& call);

}  // namespace plait
