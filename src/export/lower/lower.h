// Rewrites a graph at fixed shapes into operations that each are one operator with a kernel.
#pragma once

#include "graph/verify.h"
#include "import/tflite/schema.h"

namespace plait::writer {

// Results change only by rounding. What cannot be rewritten is added to `refusals`.
Graph lowered(Graph graph, tflite::Dialect dialect, Refusals& refusals);

// For a graph whose shapes are unknown: refuses the operations that no shape would help.
void add_missing_operators(const Graph& graph, Refusals& refusals);

}  // namespace plait::writer
