// The reference back end: every operation in plain loops, on one thread. It is the oracle for the
// other back ends, the constant folder and the last fallback.
#pragma once

#include "backends/backend.h"

namespace plait::reference {

std::shared_ptr<const Backend> make_backend();

// The outputs of an operation whose inputs are all constants and whose shapes are inferred.
std::vector<SharedBytes> evaluate_constant(const Graph& graph, const Operation& operation);

}  // namespace plait::reference
