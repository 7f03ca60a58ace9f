#include "import/onnx/translators.h"

#include "import/onnx/custom.h"
#include "import/onnx/onnx.h"

namespace plait::onnx {
namespace {

const Translator* first_translator(FunctionRef<bool(const Translator&)> matches) {
  for (const Translators family : {
           activation_translators(),    arithmetic_translators(), attention_translators(),
           block_translators(),         control_translators(),    convolution_translators(),
           decoding_translators(),      einsum_translators(),     indexing_translators(),
           loss_translators(),          making_translators(),     movement_translators(),
           normalization_translators(), patch_translators(),      pool_translators(),
           product_translators(),       quantized_translators(),  random_translators(),
           recurrent_translators(),     reduction_translators(),  sampling_translators(),
           sequence_translators(),      spectrum_translators(),   withdrawn_translators(),
       }) {
    const auto found = std::ranges::find_if(family, matches);
    if (found != family.end()) return &*found;
  }
  return nullptr;
}

}  // namespace

const Translator* find_translator(const NodeDef& node) {
  static constexpr Translator kCustom{"", translate_custom};
  const Translator* found = first_translator(
      [&](const Translator& each) { return each.name == node.type && each.domain == node.domain; });
  return found == nullptr && may_be_custom(node) ? &kCustom : found;
}

bool is_custom(const NodeDef& node) {
  const Translator* found = may_be_custom(node) ? find_translator(node) : nullptr;
  return found != nullptr && found->translate == translate_custom;
}

bool is_operator_name(std::string_view name) {
  return first_translator([&](const Translator& each) { return each.name == name; }) != nullptr;
}

}  // namespace plait::onnx
