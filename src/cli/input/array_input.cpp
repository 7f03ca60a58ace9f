#include "input/array_input.h"

#include <cmath>

#include "text.h"

namespace plait::cli {
namespace {

bool is_integer(DType dtype) { return range_of(dtype).max > 0; }

// Null unless it is a type that can be converted.
std::optional<DType> number_type(const std::string& name) {
  using enum DType;
  for (const DType dtype : {f16, f32, f64, i8, u8, i16, u16, i32, u32, i64}) {
    if (to_string(dtype) == name) return dtype;
  }
  return std::nullopt;
}

template <class Value>
void store_as(DType dtype, std::byte* data, int64_t index, Value value) {
  with_type(dtype, [&]<class T>() { reinterpret_cast<T*>(data)[index] = static_cast<T>(value); });
}

[[noreturn]] void fail_out_of_range(const NpyArray& array, int64_t index, const std::string& value,
                                    DType dtype) {
  fail(ErrorCode::invalid_argument,
       "the array is {}, and its value {} at {} does not fit the input's {}; scale or clip it",
       array.type, value, position_of(index, array.shape), dtype);
}

AlignedBytes converted_floats(const NpyArray& array, DType from, const Tensor& tensor) {
  const int64_t count = product(array.shape);
  AlignedBytes bytes(count * size_of(tensor.dtype));
  int64_t rounded = 0;
  for (int64_t i = 0; i < count; ++i) {
    const auto value = element_as<double>(from, array.data.data(), i);
    store_as(tensor.dtype, bytes.data(), i, value);
    const auto stored = element_as<double>(tensor.dtype, bytes.data(), i);
    if (!std::isfinite(value)) continue;
    if (std::isinf(stored)) fail_out_of_range(array, i, format("{}", value), tensor.dtype);
    if (stored != value) ++rounded;
  }
  if (rounded > 0) {
    print_note(
        format("note: rounding {} of the {} values for '{}' from {} to {}; save them with "
               ".astype('{}') to do it yourself",
               rounded, count, tensor.name, from, tensor.dtype, tensor.dtype));
  }
  return bytes;
}

AlignedBytes converted_integers(const NpyArray& array, DType from, DType to) {
  const int64_t count = product(array.shape);
  const IntegerRange range = range_of(to);
  AlignedBytes bytes(count * size_of(to));
  for (int64_t i = 0; i < count; ++i) {
    const auto value = element_as<int64_t>(from, array.data.data(), i);
    if (value < range.min || value > range.max)
      fail_out_of_range(array, i, format("{}", value), to);
    store_as(to, bytes.data(), i, value);
  }
  return bytes;
}

// Across kinds there is no telling whether the values are yet to be scaled, as pixels would be.
[[noreturn]] void refuse_type(const NpyArray& array, const Tensor& tensor) {
  const std::string fix =
      tensor.is_quantized()
          ? format("the input is quantized, so save real values x as round(x / {}) + {}, clipped,",
                   tensor.scale(), tensor.zero_point())
          : "if its values are what the model expects, save them";
  fail(ErrorCode::invalid_argument, "expected {}, but the array is {}{}; {} with .astype('{}')",
       tensor, array.type, array.shape, fix, tensor.dtype);
}

Shape without_ones(const Shape& shape) {
  Shape rest;
  for (const int64_t length : shape) {
    if (length != 1) rest.push_back(length);
  }
  return rest;
}

}  // namespace

Input array_input(const NpyArray& array, const Tensor& tensor) {
  if (array.type == to_string(tensor.dtype)) return {array.shape, array.data};
  const std::optional<DType> from = number_type(array.type);
  if (from && is_float(*from) && is_float(tensor.dtype)) {
    return {array.shape, converted_floats(array, *from, tensor)};
  }
  if (from && is_integer(*from) && is_integer(tensor.dtype) && !tensor.is_quantized()) {
    return {array.shape, converted_integers(array, *from, tensor.dtype)};
  }
  refuse_type(array, tensor);
}

std::optional<Shape> with_missing_axes(const Shape& array, const Shape& declared) {
  if (array.size() >= declared.size()) return std::nullopt;
  if (without_ones(array) == without_ones(declared)) return declared;
  if (array.size() + 1 < declared.size() || declared[0] != 1) return std::nullopt;
  Shape batched{1};
  for (const int64_t length : array) batched.push_back(length);
  return batched;
}

}  // namespace plait::cli
