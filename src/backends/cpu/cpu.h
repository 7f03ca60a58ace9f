// The tuned back end for the host's cores.
#pragma once

#include <string_view>

#include "backends/backend.h"

namespace plait::cpu {

struct InstructionSet;

// The kernel tables that this machine can run, best first. The last is "baseline".
std::vector<std::string> instruction_sets();

// With the best of them if `instruction_set` is empty.
std::shared_ptr<const Backend> make_backend(std::string_view instruction_set = {},
                                            bool winograd = true);
std::shared_ptr<const Backend> make_backend(const InstructionSet& set, bool winograd = true);

}  // namespace plait::cpu
