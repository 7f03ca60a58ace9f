// Which tensors onert's checkpoint of a model holds, and in what order.
//
// It holds every constant, once for each operator that reads it. The order is an accident: that of
// a hash table in GCC's library, after onert's compiler has copied the graph from table to table.
// So those copies are acted out here, on the indices alone.
#pragma once

#include <vector>

#include "base/memory.h"

namespace plait::nnfw {

// In the main subgraph of a TFLite or circle file.
struct Operand {
  int32_t op;
  int32_t input;
};

std::vector<Operand> checkpoint_order(const SharedBytes& file);

}  // namespace plait::nnfw
