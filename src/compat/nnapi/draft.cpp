#include "compat/nnapi/draft.h"

#include <algorithm>
#include <set>

#include "compat/nnapi/operand_type.h"
#include "compat/nnapi/status.h"
#include "compat/nnapi/structure.h"
#include "compat/nnapi/translate/translate.h"

namespace plait::nnapi {

void Draft::add_operand(const ANeuralNetworksOperandType& type) {
  require_unfinished();
  definition_.operands.push_back(operand_from(type));
}

void Draft::set_channel_scales(int32_t index,
                               const ANeuralNetworksSymmPerChannelQuantParams& params) {
  require_unfinished();
  nnapi::set_channel_scales(operand(index), params);
}

void Draft::set_value(int32_t index, SharedBytes value) {
  Operand& constant = operand_to_set(index);
  const std::optional<size_t> bytes = known_bytes(constant);
  require_data(bytes.has_value(), "operand {} has no known size, so it takes no value", index);
  require_data(value.size() == *bytes, "operand {} has {} bytes, but the value has {}", index,
               *bytes, value.size());
  constant.source = Operand::Source::constant;
  constant.value = std::move(value);
}

void Draft::set_model(int32_t index, std::shared_ptr<const Definition> model) {
  Operand& reference = operand_to_set(index);
  require_data(reference.code == ANEURALNETWORKS_MODEL, "operand {} is not a MODEL", index);
  reference.source = Operand::Source::model;
  reference.model = std::move(model);
}

void Draft::omit(int32_t index) {
  Operand& omitted = operand_to_set(index);
  require_data(omitted.code != ANEURALNETWORKS_MODEL, "operand {}, a MODEL, cannot be omitted",
               index);
  omitted.source = Operand::Source::omitted;
  omitted.value = {};
}

void Draft::add_call(Call call) {
  require_unfinished();
  for (const uint32_t input : call.inputs) operand(input);
  for (const uint32_t output : call.outputs) operand(output);
  check_call(definition_, call);
  definition_.calls.push_back(std::move(call));
}

void Draft::identify(std::span<const uint32_t> inputs, std::span<const uint32_t> outputs) {
  require_unfinished();
  require_state(definition_.inputs.empty() && definition_.outputs.empty(),
                "the inputs and outputs are identified already");
  std::set<uint32_t> listed;
  for (const std::span<const uint32_t> list : {inputs, outputs}) {
    for (const uint32_t index : list) {
      require_data(operand(index).source == Operand::Source::computed &&
                       operand(index).code != ANEURALNETWORKS_MODEL,
                   "operand {} has a value or is a MODEL, so it cannot be an input or output",
                   index);
      require_data(listed.insert(index).second, "operand {} is listed twice", index);
    }
  }
  definition_.outputs.reserve(outputs.size());  // or a failure could leave the inputs alone set
  definition_.inputs.assign(inputs.begin(), inputs.end());
  definition_.outputs.assign(outputs.begin(), outputs.end());
  for (const uint32_t input : inputs) operand(input).source = Operand::Source::input;
}

void Draft::finish() {
  require_unfinished();
  definition_.order = checked_order(definition_);
  finished_ = std::make_shared<const Definition>(std::move(definition_));
}

void Draft::require_unfinished() const { require_state(!finished_, "the model is finished"); }

const std::shared_ptr<const Definition>& Draft::finished() const {
  require_state(finished_ != nullptr, "the model is not finished");
  return finished_;
}

Operand& Draft::operand(int64_t index) {
  return definition_.operands[checked_index(index, definition_.operands.size(), "operand")];
}

Operand& Draft::operand_to_set(int32_t index) {
  require_unfinished();
  Operand& found = operand(index);
  require_data(
      found.source != Operand::Source::input && std::ranges::count(definition_.outputs, index) == 0,
      "operand {} is an input or output of the model, so it takes no value", index);
  return found;
}

}  // namespace plait::nnapi
