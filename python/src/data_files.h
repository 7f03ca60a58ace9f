// The files that must travel with an ONNX model.
#pragma once

#include <map>
#include <string>

#include "base/memory.h"

namespace plait::python {

// By their paths from the model's folder. Empty for another format. The model has been imported,
// which vouches for its encoding and its depth.
std::map<std::string, SharedBytes> data_files(const SharedBytes& model, const std::string& path);

}  // namespace plait::python
