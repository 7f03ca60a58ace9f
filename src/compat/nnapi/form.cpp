#include "compat/nnapi/form.h"

#include "compat/nnapi/operand_type.h"
#include "compat/nnapi/translate/translate.h"

namespace plait::nnapi {

Model translate_as(const Form& form, Definition definition) {
  for (size_t i = 0; i < form.size(); ++i) {
    Operand& operand = definition.operands[definition.inputs[i]];
    learn_dimensions(operand, form[i].dimensions);
    if (form[i].is_omitted) {
      operand.source = Operand::Source::omitted;
    } else if (const auto& option = form[i].option) {
      operand.source = Operand::Source::constant;
      operand.value = SharedBytes::copy_of(option->data(), option->size());
    }
  }
  return translate(definition);
}

std::optional<Model> translate_ahead(const Definition& definition) {
  const auto lacks_rank = [&](uint32_t input) {
    const Operand& operand = definition.operands[input];
    return has_dimensions(operand) && operand.dimensions.empty();
  };
  if (!option_inputs(definition).empty() || std::ranges::any_of(definition.inputs, lacks_rank)) {
    return std::nullopt;
  }
  try {
    return translate(definition);
  } catch (const Error&) {
    // An input that executions will omit may be declared in any way.
    if (has_optional_inputs(definition)) return std::nullopt;
    throw;
  }
}

}  // namespace plait::nnapi
