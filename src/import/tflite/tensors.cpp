#include "import/tflite/tensors.h"

#include <algorithm>
#include <utility>

#include "graph/node.h"
#include "import/tflite/schema.h"

namespace plait::tflite {
namespace {

struct Type {
  const char* name;
  std::optional<DType> dtype;
};

// By their code in the file.
constexpr Type kTypes[] = {
    {"float32", DType::f32},
    {"float16", DType::f16},
    {"int32", DType::i32},
    {"uint8", DType::u8},
    {"int64", DType::i64},
    {"string"},
    {"bool", DType::boolean},
    {"int16", DType::i16},
    {"complex64"},
    {"int8", DType::i8},
    {"float64"},
    {"complex128"},
    {"uint64"},
    {"resource"},
    {"variant"},
    {"uint32"},
    {"uint16"},
    {"int4"},
    {"bfloat16"},
    {"int2"},
    {"uint4"},
    {"float8_e4m3fn"},
    {"float8_e5m2"},
};

DType supported_dtype(uint8_t code) {
  expect_supported(code < std::size(kTypes), "has the unknown type {}", code);
  const std::optional<DType> dtype = dtype_of(code);
  if (!dtype) fail(ErrorCode::unsupported, "its type, {}, is not supported", kTypes[code].name);
  return *dtype;
}

template <class T>
bool all_equal(const std::vector<T>& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end();
}

// A table may hold just the range that training saw, and one on a float tensor means nothing.
Quantization quantization_of(const flat::Table& table, const Tensor& tensor) {
  if (is_float(tensor.dtype) || tensor.dtype == DType::boolean) return {};
  expect_supported(table[schema::quantization::kDetailsTag] == 0,
                   "is quantized by blocks or by a custom scheme, which is not supported");
  std::vector<float> scales = table[schema::quantization::kScales];
  // A lone scale of zero is how older writers say "none", except on weights that are all zero.
  const bool is_weights = tensor.is_constant() && is_8_bit(tensor.dtype);
  if (scales.empty() || (scales == std::vector{0.0F} && !is_weights)) return {};

  std::vector<int32_t> zero_points;
  for (const int64_t zero_point : table[schema::quantization::kZeroPoints]) {
    expect(std::in_range<int32_t>(zero_point), "has the zero point {}", zero_point);
    zero_points.push_back(static_cast<int32_t>(zero_point));
  }
  if (zero_points.empty()) zero_points = {0};
  if (all_equal(scales) && all_equal(zero_points)) return {{scales[0]}, {zero_points[0]}};
  if (zero_points.size() == 1) zero_points = std::vector(scales.size(), zero_points[0]);
  return {std::move(scales), std::move(zero_points), table[schema::quantization::kAxis]};
}

void read_shape(const flat::Table& table, Tensor& tensor) {
  constexpr int32_t kOpen = -1;
  const std::vector<int32_t> dims = table[schema::tensor::kShape];
  for (const int32_t dim : dims) tensor.shape.push_back(dim == kOpen ? 1 : dim);
  check_shape(tensor.shape);
  tensor.open_shape = std::ranges::count(dims, kOpen) > 0 ||
                      std::ranges::count(table[schema::tensor::kShapeSignature], kOpen) > 0;
}

}  // namespace

std::optional<DType> dtype_of(uint8_t type_code) {
  return type_code < std::size(kTypes) ? kTypes[type_code].dtype : std::nullopt;
}

TensorTable::TensorTable(flat::File& file, const flat::Table& subgraph, Tensors& tensors)
    : file_(file),
      tables_(subgraph[schema::subgraph::kTensors]),
      buffers_(file.root()[schema::model::kBuffers]),
      tensors_(tensors),
      ids_(tables_.size(), kAbsent),
      is_input_(tables_.size()) {
  for (const int32_t index : subgraph[schema::subgraph::kInputs]) {
    tables_.at(index, "tensor");
    is_input_[index] = true;
  }
}

TensorId TensorTable::id_of(int32_t index, bool is_written) {
  const flat::Table table = tables_.at(index, "tensor");
  if (ids_[index] == kAbsent) {
    ids_[index] = tensors_.add(
        with_context([&] { return format("tensor '{}'", table[schema::tensor::kName]); },
                     [&] { return translate(table, is_written || is_input_[index]); }));
    tensors_[ids_[index]].open_shape &= is_input_[index];
  }
  // Any use may make a translator derive another tensor from this one.
  const Tensor& tensor = tensors_[ids_[index]];
  file_.charge(tensor.name.size() + tensor.quantization.scales.size());
  return ids_[index];
}

// What the caller or an operator writes is no constant, even if the file gives it a buffer.
Tensor TensorTable::translate(const flat::Table& table, bool has_writer) {
  expect_supported(!table[schema::tensor::kIsVariable], "is a variable, which is not supported");
  expect_supported(!table[schema::tensor::kSparsity], "is sparse, which is not supported");
  expect_supported(table[schema::tensor::kExternalBuffer] == 0,
                   "is stored in another file, which is not supported");
  Tensor tensor{table[schema::tensor::kName], supported_dtype(table[schema::tensor::kType])};
  read_shape(table, tensor);
  if (!has_writer) tensor.constant = constant_of(table, tensor);
  tensor.quantization = quantization_of(table[schema::tensor::kQuantization], tensor);
  return tensor;
}

SharedBytes TensorTable::constant_of(const flat::Table& table, const Tensor& tensor) {
  // The format cannot tell an empty buffer from none.
  if (tensor.elements() == 0) return AlignedBytes(0);
  const uint32_t index = table[schema::tensor::kBuffer];
  if (index == 0) return {};

  const flat::Table buffer = buffers_.at(index, "buffer");
  const uint64_t offset = buffer[schema::buffer::kOffset];
  SharedBytes bytes = offset > 1 ? file_.range(offset, buffer[schema::buffer::kSize])
                                 : buffer[schema::buffer::kData];
  if (!bytes) return {};
  expect(bytes.size() == tensor.bytes(), "is {}, which takes {} bytes, but its buffer has {}",
         tensor, tensor.bytes(), bytes.size());
  if (reinterpret_cast<uintptr_t>(bytes.data()) % size_of(tensor.dtype) == 0) return bytes;
  file_.charge(bytes.size());
  return SharedBytes::copy_of(bytes.data(), bytes.size());
}

}  // namespace plait::tflite
