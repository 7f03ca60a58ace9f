// How an operation on transposed tensors can work on the originals instead.
#pragma once

#include "graph/builder.h"
#include "optimize/permutation.h"

namespace plait {

// How many of the first inputs are such tensors. Zero if it cannot.
size_t commuting_inputs(const Operation& operation);

// Restates the operation's axes and lists for the originals. Returns the transposition that turns
// its new results into the old ones; or nothing, and then leaves the operation as it was.
std::optional<Permutation> commute(Operation& operation, const Permutation& order,
                                   GraphBuilder& builder);

}  // namespace plait
