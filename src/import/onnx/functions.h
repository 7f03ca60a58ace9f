// Replaces each call of one of a model's own functions with that function's nodes.
#pragma once

#include "import/onnx/document.h"

namespace plait::onnx {

// The main graph. Each of its nodes knows its opset, and no two share a subgraph.
GraphDef with_functions_inlined(Document document);

}  // namespace plait::onnx
