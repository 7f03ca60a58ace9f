// The table of translators. Each spells one ONNX operator in the graph's operations.
//
// A translator reads the attributes and emits. It need not check operands: every operation that it
// adds is validated. To support an operator, add it to its family's file in ops/.
#pragma once

#include <span>

#include "import/onnx/context.h"

namespace plait::onnx {

struct Translator {
  std::string_view name;
  void (*translate)(Context& op);
  std::string_view domain;
};

using Translators = std::span<const Translator>;

Translators activation_translators();
Translators arithmetic_translators();
Translators attention_translators();
Translators block_translators();
Translators control_translators();
Translators convolution_translators();
Translators decoding_translators();
Translators einsum_translators();
Translators indexing_translators();
Translators loss_translators();
Translators making_translators();
Translators movement_translators();
Translators normalization_translators();
Translators patch_translators();
Translators pool_translators();
Translators product_translators();
Translators quantized_translators();
Translators random_translators();
Translators recurrent_translators();
Translators reduction_translators();
Translators sampling_translators();
Translators sequence_translators();
Translators spectrum_translators();
Translators withdrawn_translators();

// ONNX Runtime's own operators, which its optimizer leaves in a file.
inline constexpr std::string_view kMicrosoft = "com.microsoft";

// Null if plait lacks an operator of the standard.
const Translator* find_translator(const NodeDef& node);
// Whether it needs a kernel of the user's.
bool is_custom(const NodeDef& node);

}  // namespace plait::onnx
