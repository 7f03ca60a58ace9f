// Lowering: cuts a placed graph into partitions, and gives each tensor a copy in every domain that
// needs it, with one transfer for each copy.
#pragma once

#include "plan/plan.h"
#include "plan/stretch.h"
#include "plan/transfer.h"
#include "schedule/domains.h"

namespace plait {

// One visit to a back end. Visits run one after another, so partitions can form no cycle.
struct Visit {
  BackendId backend;
  std::vector<Transfer> uploads;
  std::vector<OperationId> operations;  // ascending; none has only empty outputs
  std::vector<Transfer> downloads;
};

struct Lowered {
  // Each operation reads and writes the copies in its back end's domain. A tensor's original id
  // stays with its plain copy, so the graph's inputs and outputs are as they were. Only a resident
  // one that is used on a device is replaced by its copy there.
  Graph graph;
  IdVector<TensorId, Storage> storage;
  std::vector<Visit> visits;
};

Lowered lower(Specialized exact, const Backends& backends, const CompileContext& context);

}  // namespace plait
