#include "compat/nnapi/translate/operands.h"

#include <algorithm>

#include "graph/node.h"
#include "plait/compat/NeuralNetworks.h"

namespace plait::nnapi {
namespace {

using Scale = OperandKind::Scale;

constexpr OperandKind kOperandKinds[] = {
    {"FLOAT32", DType::f32},
    {"INT32", DType::i32},
    {"UINT32", DType::u32},
    {"TENSOR_FLOAT32", DType::f32, true},
    {"TENSOR_INT32", DType::i32, true, Scale::optional, INT32_MIN, INT32_MAX},
    {"TENSOR_QUANT8_ASYMM", DType::u8, true, Scale::required, 0, UINT8_MAX},
    {"BOOL", DType::boolean},
    {"TENSOR_QUANT16_SYMM", DType::i16, true, Scale::required},
    {"TENSOR_FLOAT16", DType::f16, true},
    {"TENSOR_BOOL8", DType::boolean, true},
    {"FLOAT16", DType::f16},
    {"TENSOR_QUANT8_SYMM_PER_CHANNEL", DType::i8, true},
    {"TENSOR_QUANT16_ASYMM", DType::u16, true, Scale::required, 0, UINT16_MAX},
    {"TENSOR_QUANT8_SYMM", DType::i8, true, Scale::required},
    {"TENSOR_QUANT8_ASYMM_SIGNED", DType::i8, true, Scale::required, INT8_MIN, INT8_MAX},
    {"MODEL", DType::u8},
};

// A TENSOR_INT32's scale is left out: it only repeats what its operation implies.
Quantization quantization_of(const Operand& operand) {
  if (operand.code == ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL) {
    expect(!operand.channel_scales.empty(), "is quantized per channel but has no scales");
    return {operand.channel_scales, std::vector<int32_t>(operand.channel_scales.size()),
            static_cast<int>(operand.channel_dimension)};
  }
  if (kind_of(operand).scale != Scale::required) return {};
  return {{operand.scale}, {operand.zero_point}};
}

SharedBytes aligned_for(DType dtype, const SharedBytes& value) {
  const bool fits = is_aligned(value.data(), alignment_of(dtype));
  return fits ? value : SharedBytes::copy_of(value.data(), value.size());
}

}  // namespace

std::span<const OperandKind> operand_kinds() { return kOperandKinds; }

Tensor tensor_of(const Definition& definition, uint32_t index) {
  const Operand& operand = definition.operands[index];
  expect(operand.code != ANEURALNETWORKS_MODEL, "operand {} is a MODEL, not a value", index);
  Tensor tensor{.name = format("operand {}", index),
                .dtype = kind_of(operand).dtype,
                .quantization = quantization_of(operand)};
  for (const uint32_t length : operand.dimensions) tensor.shape.push_back(std::max(length, 1U));
  if (operand.source == Operand::Source::constant) {
    tensor.constant = aligned_for(tensor.dtype, operand.value);
  } else if (operand.source == Operand::Source::input) {
    tensor.open_shape = std::ranges::count(operand.dimensions, 0U) > 0;
  }
  return tensor;
}

bool may_have_shape(const Operand& operand, const Shape& shape) {
  const auto agree = [](uint32_t stated, int64_t real) { return stated == 0 || stated == real; };
  return operand.dimensions.empty() || std::ranges::equal(operand.dimensions, shape, agree);
}

}  // namespace plait::nnapi
