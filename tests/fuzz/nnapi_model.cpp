#include "fuzz/nnapi_model.h"

#include "base/text.h"
#include "compat/nnapi/translate/translators.h"

namespace plait::fuzz {
namespace {

constexpr int32_t kOperandCodes = ANEURALNETWORKS_MODEL + 1;
constexpr int32_t kOperationCodes = ANEURALNETWORKS_RANK + 1;
constexpr int32_t kExtensionCodes = ANEURALNETWORKS_LESS_EX - ANEURALNETWORKS_CAST_EX + 1;
// By operand code.
constexpr size_t kElementBytes[kOperandCodes] = {4, 4, 4, 4, 4, 1, 1, 2, 2, 1, 2, 1, 2, 1, 1, 0};

constexpr bool is_among(uint32_t types, int32_t code) { return (types >> code & 1) != 0; }

constexpr uint32_t kScalarTypes = 1 << ANEURALNETWORKS_FLOAT32 | 1 << ANEURALNETWORKS_INT32 |
                                  1 << ANEURALNETWORKS_UINT32 | 1 << ANEURALNETWORKS_BOOL |
                                  1 << ANEURALNETWORKS_FLOAT16 | 1 << ANEURALNETWORKS_MODEL;
constexpr uint32_t kScaledTypes = nnapi::kQuant8 | 1 << ANEURALNETWORKS_TENSOR_QUANT16_SYMM |
                                  1 << ANEURALNETWORKS_TENSOR_QUANT16_ASYMM |
                                  1 << ANEURALNETWORKS_TENSOR_QUANT8_SYMM;

int32_t operation_code(Script& script) {
  const auto index = static_cast<int32_t>(script.below(kOperationCodes + kExtensionCodes));
  return index < kOperationCodes ? index : index - kOperationCodes + ANEURALNETWORKS_CAST_EX;
}

int32_t tensor_code_among(uint32_t types, Script& script) {
  auto code = static_cast<int32_t>(script.below(kOperandCodes));
  while (!is_among(types & ~kScalarTypes, code)) code = (code + 1) % kOperandCodes;
  return code;
}

// See compat/nnapi/translate/signature.h for the letters. `own` is the code of T.
int32_t code_for(char letter, int32_t own, Script& script) {
  const bool is_quantized = is_among(nnapi::kQuant8, own);
  const int32_t real =
      own == ANEURALNETWORKS_TENSOR_FLOAT16 ? ANEURALNETWORKS_FLOAT16 : ANEURALNETWORKS_FLOAT32;
  switch (letter) {
    case 't': return is_among(nnapi::kFloats, own) ? real : ANEURALNETWORKS_INT32;
    case 'f': return real;
    case 'i': return ANEURALNETWORKS_INT32;
    case 'b': return ANEURALNETWORKS_BOOL;
    case 'm': return ANEURALNETWORKS_MODEL;
    case 'I': return ANEURALNETWORKS_TENSOR_INT32;
    case 'B': return ANEURALNETWORKS_TENSOR_BOOL8;
    case 'S': return ANEURALNETWORKS_TENSOR_QUANT16_SYMM;
    case 'C': return ANEURALNETWORKS_TENSOR_QUANT8_SYMM;
    case 'F': return tensor_code_among(nnapi::kFloats, script);
    case 'Q': return tensor_code_among(nnapi::kQuant8, script);
    case 'W': return script.rarely() ? ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL : own;
    case 'A': return is_quantized ? ANEURALNETWORKS_TENSOR_INT32 : own;
    case 'N': return is_quantized ? ANEURALNETWORKS_TENSOR_QUANT16_SYMM : own;
    case 'R': return is_quantized ? ANEURALNETWORKS_TENSOR_QUANT16_ASYMM : own;
    case 'T': return own;
    default: return script.rarely() ? static_cast<int32_t>(script.below(kOperandCodes)) : own;
  }
}

// One letter for each operand of a list.
std::string spell_out(std::string_view list, Script& script) {
  std::string letters;
  for (const char letter : list) {
    if (letter == '[' && script.below(2) == 0) break;
    if (letter == '*') letters.append(script.below(3), letters.back());
    if (std::isalpha(letter) != 0) letters += letter;
  }
  return letters;
}

}  // namespace

OperandType OperandType::any(Script& script) {
  return {script.integer(kOperandCodes), script.integers(script.below(10), 5),
          script.below(2) == 0 ? 0 : script.real(), script.integer(2)};
}

ANeuralNetworksOperandType OperandType::view() const {
  return {code, static_cast<uint32_t>(dimensions.size()), dimensions.data(), scale, zero_point};
}

size_t OperandType::bytes() const {
  constexpr size_t kMostBytes = 1 << 12;
  size_t total = code >= 0 && code < kOperandCodes ? kElementBytes[code] : 0;
  for (const uint32_t length : dimensions) total = total * length > kMostBytes ? 0 : total * length;
  return total;
}

ScriptedModel::ScriptedModel(Script& script) : script_(script), side_(1 + script.below(4)) {
  ANeuralNetworksModel_create(&handle_);
}

std::vector<OperandType> ScriptedModel::input_types() const {
  std::vector<OperandType> types;
  types.reserve(inputs_.size());
  for (const uint32_t input : inputs_) types.push_back(operands_[input]);
  return types;
}

OperandType ScriptedModel::type_for(char letter, int32_t own) {
  OperandType type{code_for(letter, own, script_)};
  if (is_among(kScalarTypes, type.code)) return type;
  const uint32_t rank = script_.below(6);
  type.dimensions = script_.rarely() ? script_.integers(rank, 9) : std::vector(rank, side_);
  if (is_among(kScaledTypes, type.code) || (letter == 'A' && type.code != own)) {
    type.scale = script_.rarely() ? script_.real() : 1;
    type.zero_point = script_.rarely() ? script_.integer(200) : 0;
  }
  return type;
}

uint32_t ScriptedModel::add_operand(const OperandType& type) {
  const ANeuralNetworksOperandType view = type.view();
  if (ANeuralNetworksModel_addOperand(handle_, &view) != ANEURALNETWORKS_NO_ERROR) return 0;
  operands_.push_back(type);
  const auto index = static_cast<uint32_t>(operands_.size() - 1);
  if (type.code == ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL) {
    set_channel_scales(index, script_.below(4), side_);
  }
  return index;
}

// A constant, an input of the model, an omitted operand, or an earlier operation's result.
uint32_t ScriptedModel::add_input(const OperandType& type,
                                  const std::vector<ScriptedModel*>& earlier) {
  const uint32_t source = script_.below(is_among(kScalarTypes, type.code) ? 1 : 3);
  if (source == 2 && !outputs_.empty()) return outputs_[script_.below(outputs_.size())];
  const size_t count = operands_.size();
  const uint32_t index = add_operand(type);
  if (operands_.size() == count) return index;
  const auto position = static_cast<int32_t>(index);
  if (type.code == ANEURALNETWORKS_MODEL) {
    ANeuralNetworksModel_setOperandValueFromModel(handle_, position,
                                                  script_.pick(earlier)->handle());
  } else if (const bool is_rare = script_.rarely(); is_rare && script_.below(2) == 0) {
    ANeuralNetworksModel_setOperandValue(handle_, position, nullptr, 0);
  } else if (source == 0 && !is_rare) {
    set_value(index, type);
  } else {
    inputs_.push_back(index);
  }
  return index;
}

void ScriptedModel::set_value(uint32_t index, const OperandType& type) {
  constexpr size_t kScriptedWords = 8;  // the others repeat these
  std::vector<int32_t> words((type.bytes() + 3) / 4);
  for (size_t i = 0; i < words.size(); ++i) {
    const bool is_real =
        type.code == ANEURALNETWORKS_FLOAT32 || type.code == ANEURALNETWORKS_TENSOR_FLOAT32;
    if (i >= kScriptedWords) {
      words[i] = words[i - kScriptedWords];
    } else {
      words[i] = is_real ? std::bit_cast<int32_t>(script_.real()) : script_.integer(5);
    }
  }
  std::vector<uint8_t>& value = values_.emplace_back(type.bytes());
  copy_bytes(value.data(), words.data(), value.size());
  ANeuralNetworksModel_setOperandValue(handle_, static_cast<int32_t>(index), value.data(),
                                       value.size());
}

void ScriptedModel::set_channel_scales(uint32_t index, uint32_t axis, uint32_t count) {
  const std::vector<float> scales(count, script_.real());
  const ANeuralNetworksSymmPerChannelQuantParams channels{axis, count, scales.data()};
  ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(handle_, static_cast<int32_t>(index),
                                                           &channels);
}

void ScriptedModel::add_operation(int32_t code, std::span<const uint32_t> inputs,
                                  std::span<const uint32_t> outputs) {
  const auto add = code >= ANEURALNETWORKS_CAST_EX ? ANeuralNetworksModel_addOperationEx
                                                   : ANeuralNetworksModel_addOperation;
  add(handle_, code, inputs.size(), inputs.data(), outputs.size(), outputs.data());
}

void ScriptedModel::add_fitting_operation(const std::vector<ScriptedModel*>& earlier) {
  const int32_t code = operation_code(script_);
  const nnapi::Signature& signature =
      nnapi::translator_for({code, code >= ANEURALNETWORKS_CAST_EX}).signature;
  const std::vector<std::string_view> forms = split(signature.forms, "|");
  const std::vector<std::string_view> lists = split(forms[script_.below(forms.size())], ">");
  const int32_t own = tensor_code_among(signature.types, script_);
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> outputs;
  for (const char letter : spell_out(lists.front(), script_)) {
    inputs.push_back(add_input(type_for(letter, own), earlier));
  }
  for (const char letter : spell_out(lists.back(), script_)) {
    OperandType type = type_for(letter, own);
    if (!script_.rarely()) type.dimensions.clear();
    outputs.push_back(add_operand(type));
  }
  add_operation(code, inputs, outputs);
  outputs_.insert(outputs_.end(), outputs.begin(), outputs.end());
}

void ScriptedModel::make_any_call(ANeuralNetworksMemory* memory) {
  const auto indices = [&] { return script_.integers(script_.below(5), operands_.size() + 1); };
  const int32_t index = script_.integer(operands_.size() + 1);
  const std::vector<uint32_t> inputs = indices();
  const std::vector<uint32_t> outputs = indices();
  const int32_t first = script_.integer(128);
  const uint32_t second = script_.below(128);
  switch (script_.below(7)) {
    case 0: add_operand(OperandType::any(script_)); break;
    case 1: set_value(index, OperandType::any(script_)); break;
    case 2: set_channel_scales(index, first, second); break;
    case 3: add_operation(first, inputs, outputs); break;
    case 4:
      ANeuralNetworksModel_setOperandValueFromMemory(handle_, index, memory, first, second);
      break;
    case 5: ANeuralNetworksModel_relaxComputationFloat32toFloat16(handle_, first != 0); break;
    default:
      ANeuralNetworksModel_identifyInputsAndOutputs(handle_, inputs.size(), inputs.data(),
                                                    outputs.size(), outputs.data());
      ANeuralNetworksModel_finish(handle_);
  }
}

void ScriptedModel::finish() {
  ANeuralNetworksModel_identifyInputsAndOutputs(handle_, inputs_.size(), inputs_.data(),
                                                outputs_.size(), outputs_.data());
  ANeuralNetworksModel_finish(handle_);
}

}  // namespace plait::fuzz
