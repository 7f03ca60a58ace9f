// The table of translators. Each spells one NNAPI operation in the graph's operations.
//
// A translator runs only on a call that fits its signature, and what it adds is verified
// afterwards.
#pragma once

#include <span>

#include "compat/nnapi/translate/context.h"
#include "compat/nnapi/translate/signature.h"

namespace plait::nnapi {

struct Translator {
  std::string_view name;
  Signature signature;
  void (*translate)(Context& op);
};

using Translators = std::span<const Translator>;

Translators control_translators();
Translators elementwise_translators();
Translators extension_translators();
Translators image_translators();
Translators lookup_translators();
Translators movement_translators();
Translators product_translators();
Translators recurrent_translators();
Translators reduction_translators();
Translators region_translators();

// Such as "CONV_2D" or "PACK_EX". Throws if the code is none of NNAPI's.
std::string name_of(const Call& call);
// Throws if plait lacks the operation.
const Translator& translator_for(const Call& call);

}  // namespace plait::nnapi
