// A drawing for Graphviz: the file's operators beside the Plan's steps, coloured by back end.
#pragma once

#include "runtime/program.h"

namespace plait {

enum class Constants : uint8_t { hidden, shown };

std::string draw(const Model& model, const Program& program,
                 Constants constants = Constants::hidden);

// The file's operators alone, before any is placed.
std::string draw(const Model& model, Constants constants);

}  // namespace plait
