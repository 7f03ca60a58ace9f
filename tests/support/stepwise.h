// For a back end whose 8-bit results may be one step from the reference's in each operation.
#pragma once

#include "support/run.h"

namespace plait::test {

// Like `faults`. Such steps add up through a graph, so each operation is judged alone, on the
// inputs that the back end itself computed, in a second run that shows every tensor. The first run
// must give the very same outputs.
std::string stepwise_faults(const Net& net, const Options& options, const Backends& listed);

}  // namespace plait::test
