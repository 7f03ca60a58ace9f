// From a client's Definition to a Model. All indices in the Definition are in range.
#pragma once

#include "compat/nnapi/translate/definition.h"
#include "graph/model.h"

namespace plait::nnapi {

// Checks what can be known when a call is added: its code, and its operands' count and types.
void check_call(const Definition& definition, const Call& call);

// The positions of the model's inputs that are options, such as a stride, rather than data. They
// must be made constants before `translate`.
std::vector<size_t> option_inputs(const Definition& definition);

// Whether an execution may omit one of the model's inputs, which changes what the model means.
bool has_optional_inputs(const Definition& definition);

// The verified Model. Its inputs are those of `definition.inputs` whose source is still `input`, in
// that order, and each has a rank. Its outputs are `definition.outputs`; a scalar has no dimension.
// `Model::operators[i]` is `definition.calls[i]`, and those of referenced models follow.
Model translate(const Definition& definition);

}  // namespace plait::nnapi
