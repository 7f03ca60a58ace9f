// Nodes of domains outside the standard, for which the user may bring kernels.
#pragma once

#include "import/onnx/context.h"

namespace plait::onnx {

// Whether a node that plait has no translator for can be left to a kernel.
bool may_be_custom(const NodeDef& node);
// What its kernel is registered as.
std::string custom_name(const NodeDef& node);

void translate_custom(Context& op);

}  // namespace plait::onnx
