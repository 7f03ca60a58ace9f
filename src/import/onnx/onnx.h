// The importer for ONNX: parse, inline functions, and translate node by node.
#pragma once

#include "graph/model.h"
#include "import/onnx/external.h"

namespace plait::onnx {

bool recognizes(const SharedBytes& bytes);
// The model is verified.
Model read_model(const SharedBytes& bytes, ExternalFiles& external);

// Whether plait translates an operator of this name, in any domain.
bool is_operator_name(std::string_view name);

}  // namespace plait::onnx
