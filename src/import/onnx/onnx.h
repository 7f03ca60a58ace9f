// The importer for ONNX: parse, inline functions, and translate node by node.
#pragma once

#include <optional>

#include "graph/model.h"

namespace plait::onnx {

bool recognizes(const SharedBytes& bytes);
// Without the file's path there can be no external data. The model is verified.
Model read_model(const SharedBytes& bytes, std::optional<std::string> path);

// Whether plait translates an operator of this name, in any domain.
bool is_operator_name(std::string_view name);

}  // namespace plait::onnx
