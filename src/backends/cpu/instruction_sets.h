// Chooses a table of kernels when the program runs, so that one build serves every machine.
#pragma once

#include <string>
#include <vector>

#include "backends/cpu/kernels/table.h"

namespace plait::cpu {

struct InstructionSet {
  const char* name;
  const Kernels* kernels;
};

// Those that this machine can run, best first.
std::vector<InstructionSet> usable_instruction_sets();

// As its maker spells it, where it tells.
std::string processor_name();

}  // namespace plait::cpu
