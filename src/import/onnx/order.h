// The order in which a graph's nodes are translated.
//
// The standard wants each node after those that it reads from, but ONNX Runtime does not insist,
// and its own float16 converter writes files that break the rule.
#pragma once

#include <vector>

#include "import/onnx/document.h"

namespace plait::onnx {

// The file's order, but with each node's sources moved ahead of it. A cycle is left for the
// translation to report.
std::vector<const NodeDef*> nodes_in_data_order(const GraphDef& graph);

}  // namespace plait::onnx
