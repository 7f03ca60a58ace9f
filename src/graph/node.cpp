#include "graph/node.h"

namespace plait {
namespace {

std::string encoding_of(const Tensor& tensor) {
  if (tensor.quantization.per_channel()) return format("per-channel {}", tensor.dtype);
  return format("{}{}", tensor.is_quantized() ? "quantized " : "", tensor.dtype);
}

// In the order of Numeric's bits.
constexpr const char* kNumericNames[] = {
    "float32",        "float16",         "quantized int8 or uint8",
    "int32 or int64", "quantized int16", "a plain integer",
    "bool",           "float64",         "complex64"};

unsigned kinds_of(const Tensor& tensor) {
  const unsigned plain = tensor.is_quantized() ? 0 : kInteger;
  const bool has_one_scale = tensor.quantization.scales.size() == 1;
  switch (tensor.dtype) {
    case DType::f32: return kFloat32;
    case DType::f16:
    case DType::bf16: return kFloat16;
    case DType::packed: return 0;
    case DType::f64: return kFloat64;
    case DType::c64: return kComplex;
    case DType::boolean: return kBool;
    case DType::i8:
    case DType::u8: return has_one_scale ? unsigned{kQuantized8} : plain;
    case DType::i16: return has_one_scale ? unsigned{kQuantized16} : plain;
    case DType::i32:
    case DType::i64: return kIndex | plain;
    case DType::u16:
    case DType::u32:
    case DType::u64: break;
  }
  return plain;
}

}  // namespace

int64_t Node::integer(size_t i, int64_t index) const {
  const Tensor& tensor = input(i);
  expect(index < tensor.elements(), "input {} is {}; expected more elements", i, tensor);
  return element_as<int64_t>(tensor.dtype, tensor.constant.data(), index);
}

Shape Node::integers(size_t i) const {
  Shape values;
  for (int64_t index = 0; index < input(i).elements(); ++index) values.push_back(integer(i, index));
  return values;
}

void Node::expect_operands(size_t required, size_t optional, size_t outputs) const {
  expect(input_count() <= required + optional, "has {} inputs; expected at most {}", input_count(),
         required + optional);
  for (size_t i = 0; i < required; ++i) expect(has_input(i), "input {} is missing", i);
  expect(output_count() == outputs, "has {} outputs; expected {}", output_count(), outputs);
}

void Node::expect_rank(size_t i, size_t rank) const {
  expect(input(i).rank() == rank, "input {} is {}; expected {} dimensions", i, input(i), rank);
}

void Node::expect_elements(size_t i, int64_t count) const {
  expect(input(i).elements() == count, "input {} is {}; expected {} elements", i, input(i), count);
}

bool is_numeric(const Tensor& tensor, unsigned kinds) { return (kinds_of(tensor) & kinds) != 0; }

void expect_numeric(const Tensor& tensor, unsigned kinds) {
  if (is_numeric(tensor, (kinds & kFloat32) != 0 ? kinds | kFloat16 : kinds)) return;
  std::vector<const char*> names;
  for (size_t bit = 0; bit < std::size(kNumericNames); ++bit) {
    if ((kinds >> bit & 1) != 0) names.push_back(kNumericNames[bit]);
  }
  fail(ErrorCode::unsupported, "'{}' is {}; expected {}", tensor.name, encoding_of(tensor),
       join(names, " or "));
}

void expect_same_type(const Tensor& a, const Tensor& b) {
  if (widened(a.dtype) == widened(b.dtype) &&
      a.quantization.scales.size() == b.quantization.scales.size())
    return;
  fail(ErrorCode::unsupported, "'{}' is {} but '{}' is {}; expected one type", a.name,
       encoding_of(a), b.name, encoding_of(b));
}

void expect_same_encoding(const Tensor& a, const Tensor& b) {
  expect_same_type(a, b);
  expect_supported(a.quantization == b.quantization, "'{}' and '{}' differ in scale or zero point",
                   a.name, b.name);
}

}  // namespace plait
