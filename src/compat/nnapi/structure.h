// What must hold of a Definition as a whole.
#pragma once

#include "compat/nnapi/translate/definition.h"

namespace plait::nnapi {

// Throws unless each operand that is used gets its value in exactly one way, and the calls form no
// cycle. Returns what `definition.order` should be.
std::vector<uint32_t> checked_order(const Definition& definition);

}  // namespace plait::nnapi
