// Why quantizing gained little or nothing, in words for the user.
#pragma once

#include "graph/model.h"
#include "quantize/scheme.h"

namespace plait::quantize {

// For a float model of which the scheme changed no operation.
std::string why_nothing_changes(const Model& model, Scheme scheme);

// For a file that is about as large as its source, or larger.
std::string why_no_smaller(const Model& source);

}  // namespace plait::quantize
