#include "tensor_info.h"

namespace plait::nnfw {
namespace {

std::optional<NNFW_TYPE> type_for(DType dtype) {
  switch (dtype) {
    case DType::f32: return NNFW_TYPE_TENSOR_FLOAT32;
    case DType::i8: return NNFW_TYPE_TENSOR_QUANT8_ASYMM_SIGNED;
    case DType::u8: return NNFW_TYPE_TENSOR_QUANT8_ASYMM;
    case DType::i16: return NNFW_TYPE_TENSOR_QUANT16_SYMM_SIGNED;
    case DType::i32: return NNFW_TYPE_TENSOR_INT32;
    case DType::i64: return NNFW_TYPE_TENSOR_INT64;
    case DType::boolean: return NNFW_TYPE_TENSOR_BOOL;
    default: return std::nullopt;
  }
}

std::string name_of(NNFW_TYPE type) {
  constexpr const char* kNames[] = {
      "FLOAT32", "INT32", "QUANT8_ASYMM",        "BOOL",
      "UINT8",   "INT64", "QUANT8_ASYMM_SIGNED", "QUANT16_SYMM_SIGNED"};
  const auto code = static_cast<unsigned>(type);
  return code < std::size(kNames) ? kNames[code] : format("type {}", static_cast<int>(type));
}

}  // namespace

void check_buffer_type(const Tensor& tensor, NNFW_TYPE type) {
  const NNFW_TYPE expected = type_for(tensor.dtype).value_or(NNFW_TYPE_TENSOR_UINT8);
  if (type == expected || (type == NNFW_TYPE_TENSOR_UINT8 && tensor.dtype == DType::u8)) return;
  const bool can_convert = type == NNFW_TYPE_TENSOR_FLOAT32 && tensor.is_quantized();
  fail(ErrorCode::invalid_argument, "'{}' is {}, so its buffer must hold {}, not {}{}", tensor.name,
       tensor, name_of(expected), name_of(type),
       can_convert
           ? "; for floats, call nnfw_set_input_type or nnfw_set_output_type before nnfw_prepare"
           : "");
}

std::optional<nnfw_tensorinfo> tensor_info(DType dtype, std::span<const int64_t> dims) {
  const std::optional<NNFW_TYPE> type = type_for(dtype);
  if (!type || dims.size() > NNFW_MAX_RANK) return std::nullopt;
  nnfw_tensorinfo info{*type, static_cast<int32_t>(dims.size())};
  std::ranges::copy(dims, info.dims);
  return info;
}

nnfw_tensorinfo tensor_info(const Tensor& tensor) {
  if (const auto info = tensor_info(tensor.dtype, {tensor.shape.data(), tensor.rank()})) {
    return *info;
  }
  fail(ErrorCode::unsupported, "'{}' is {}, which nnfw_tensorinfo cannot describe", tensor.name,
       tensor);
}

Shape shape_of(const nnfw_tensorinfo& info) {
  if (info.rank < 0 || info.rank > NNFW_MAX_RANK) {
    fail(ErrorCode::invalid_argument, "the rank is {}; expected 0 to {}", info.rank, NNFW_MAX_RANK);
  }
  const Shape shape(info.dims, info.dims + info.rank);
  if (std::ranges::any_of(shape, [](int64_t size) { return size <= 0; })) {
    fail(ErrorCode::invalid_argument, "the shape is {}; expected dimensions above zero", shape);
  }
  check_shape(shape);
  return shape;
}

size_t bytes_of(const nnfw_tensorinfo& info) {
  constexpr size_t kSizes[] = {4, 4, 1, 1, 1, 8, 1, 2};  // by NNFW_TYPE
  const auto code = static_cast<unsigned>(info.dtype);
  if (code >= std::size(kSizes))
    fail(ErrorCode::invalid_argument, "there is no {}", name_of(info.dtype));
  return kSizes[code] * product(shape_of(info));
}

}  // namespace plait::nnfw
