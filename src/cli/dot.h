// A drawing for Graphviz: the file's operators beside the Plan's steps, coloured by back end.
#pragma once

#include "runtime/program.h"

namespace plait::cli {

std::string draw(const Model& model, const Program& program);

}  // namespace plait::cli
