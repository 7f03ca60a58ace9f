// What an execution says about a model's inputs that translating needs to know: which are omitted,
// the values of those that are options, and the ranks of those that were declared without one.
#pragma once

#include <optional>
#include <string>

#include "compat/nnapi/translate/definition.h"
#include "graph/model.h"

namespace plait::nnapi {

// The default means "as declared".
struct InputForm {
  bool is_omitted = false;
  std::optional<std::string> option;  // its bytes
  std::vector<uint32_t> dimensions;

  bool is_data() const { return !is_omitted && !option; }
  bool operator==(const InputForm&) const = default;
};

using Form = std::vector<InputForm>;

Model translate_as(const Form& form, Definition definition);

// With every input as declared. Nothing if the model has to wait for an execution.
std::optional<Model> translate_ahead(const Definition& definition);

}  // namespace plait::nnapi
