// A graph as text, for the message of a failed test.
#pragma once

#include "graph/graph.h"

namespace plait::test {

// One line for each input, constant and operation, and one for the outputs.
std::string listing(const Graph& graph);

}  // namespace plait::test
