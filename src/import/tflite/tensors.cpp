#include "import/tflite/tensors.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "graph/node.h"
#include "import/tflite/compressed.h"
#include "import/tflite/schema.h"
#include "import/tflite/subgraphs.h"

namespace plait::tflite {
namespace {

// Constants of this type are unpacked to int8.
constexpr uint8_t kInt4Code = 17;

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
    {"complex64", DType::c64},
    {"int8", DType::i8},
    {"float64", DType::f64},
    {"complex128"},
    {"uint64"},
    {"resource", DType::i32},  // a handle: see ReadVariable
    {"variant"},
    {"uint32", DType::u32},
    {"uint16", DType::u16},
    {"int4"},
    {"bfloat16"},
    {"int2"},
    {"uint4"},
    {"float8_e4m3fn"},
    {"float8_e5m2"},
};

// Their codes, as signed bytes, count down from -1.
constexpr const char* kCircleTypes[] = {
    "uint4", "ggml_q4_0", "ggml_q4_1", "ggml_q8_0", "ggml_q8_1", "mxfp4", "mxint8",
};

DType supported_dtype(uint8_t code, Dialect dialect) {
  if (const size_t own = UINT8_MAX - code;
      dialect == Dialect::circle && own < std::size(kCircleTypes)) {
    fail(ErrorCode::unsupported, "its type, {}, is not supported", kCircleTypes[own]);
  }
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
  if (range_of(tensor.dtype).max == 0) return {};
  expect_supported(table[schema::quantization::kDetailsTag] == 0,
                   "is quantized by a custom scheme, which is not supported");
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
  const std::vector<int32_t> signature = table[schema::tensor::kShapeSignature];
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const bool is_open =
        dims[axis] == kOpen || (axis < signature.size() && signature[axis] == kOpen);
    tensor.open_axes |= int{is_open} << axis;
  }
  tensor.open_shape = tensor.open_axes != 0 || std::ranges::count(signature, kOpen) > 0;
}

}  // namespace

std::optional<DType> dtype_of(uint8_t type_code) {
  return type_code < std::size(kTypes) ? kTypes[type_code].dtype : std::nullopt;
}

const char* type_name(uint8_t type_code) {
  return type_code < std::size(kTypes) ? kTypes[type_code].name : "unknown";
}

SharedBytes buffer_of(flat::File& file, const flat::Table& tensor) {
  const uint32_t index = tensor[schema::tensor::kBuffer];
  if (index == 0) return {};
  const flat::Table buffer = file.root()[schema::model::kBuffers].at(index, "buffer");
  const uint64_t offset = buffer[schema::buffer::kOffset];
  return offset > 1 ? file.range(offset, buffer[schema::buffer::kSize])
                    : buffer[schema::buffer::kData];
}

TensorTable::TensorTable(ModelReader& model, const flat::Table& subgraph, GraphBuilder& builder)
    : model_(model),
      file_(model.file()),
      builder_(builder),
      tables_(subgraph[schema::subgraph::kTensors]),
      tensors_(builder.graph().tensors),
      ids_(tables_.size(), kAbsent),
      is_input_(tables_.size()) {
  file_.charge(tables_.size());
  for (const int32_t index : subgraph[schema::subgraph::kInputs]) {
    tables_.at(index, "tensor");
    is_input_[index] = true;
  }
}

TensorId TensorTable::source(int32_t index) {
  const TensorId id = id_of(index, /*is_written=*/false);
  const std::optional<TensorId> handle = variable_handle(index);
  if (!handle) return id;
  const TensorId value = builder_.reencoded(id, tensors_[id]);
  builder_.add(ReadVariable{}, {*handle}, {value});
  return value;
}

void TensorTable::bind(int32_t index, TensorId id) {
  tables_.at(index, "tensor");
  ids_[index] = id;
}

// A variable tensor starts as the real number zero, whatever buffer the file gives it.
std::optional<TensorId> TensorTable::variable_handle(int32_t index) {
  if (!tables_.at(index, "tensor")[schema::tensor::kIsVariable] || is_input_[index]) return {};
  if (!handles_.contains(index)) {
    Tensor initial = tensors_[id_of(index, /*is_written=*/false)];
    model_.count_state(initial);
    AlignedBytes bytes(initial.bytes());
    std::memset(bytes.data(), is_8_bit(initial.dtype) ? initial.zero_point() : 0, bytes.size());
    initial.constant = std::move(bytes);
    handles_[index] = builder_.integers(std::array{model_.add_variable(std::move(initial))});
  }
  return handles_[index];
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
  Tensor tensor = as_stored(table, has_writer);
  const flat::Table quantization = table[schema::tensor::kQuantization];
  const uint8_t blocks_tag =
      model_.dialect() == Dialect::circle ? schema::blocks::kCircleTag : schema::blocks::kTag;
  if (quantization[schema::quantization::kDetailsTag] == blocks_tag) {
    apply_block_scales(quantization[schema::quantization::kDetails], tensor);
  } else {
    tensor.quantization = quantization_of(quantization, tensor);
  }
  return tensor;
}

// All but its quantization.
Tensor TensorTable::as_stored(const flat::Table& table, bool has_writer) {
  if (model_.dialect() == Dialect::circle) {
    expect_supported(table[schema::tensor::kCircleCompression] == 0,
                     "is compressed, which is not supported");
  } else {
    expect_supported(table[schema::tensor::kExternalBuffer] == 0,
                     "is stored in another file, which is not supported");
  }
  const uint8_t type = table[schema::tensor::kType];
  Tensor tensor{table[schema::tensor::kName],
                type == kInt4Code ? DType::i8 : supported_dtype(type, model_.dialect())};
  read_shape(table, tensor);
  if (!has_writer) tensor.constant = constant_of(table, tensor);
  expect_supported(tensor.is_constant() || type != kInt4Code,
                   "its type, int4, is supported only for constants");
  expect_supported(tensor.is_constant() || !table[schema::tensor::kSparsity],
                   "is sparse, which is supported only for constants");
  return tensor;
}

SharedBytes TensorTable::constant_of(const flat::Table& table, const Tensor& tensor) {
  // The format cannot tell an empty buffer from none.
  if (tensor.elements() == 0) return AlignedBytes(0);
  SharedBytes bytes = buffer_of(file_, table);
  const bool is_int4 = table[schema::tensor::kType] == kInt4Code;
  if (const flat::Table sparsity = table[schema::tensor::kSparsity]) {
    charge_expansion(tensor.bytes() + 2 * bytes.size());
    return densify(sparsity, is_int4 ? unpack_int4(bytes, 2 * bytes.size()) : bytes, tensor);
  }
  if (!bytes) return {};
  const size_t size = is_int4 ? (tensor.bytes() + 1) / 2 : tensor.bytes();
  expect(bytes.size() >= size, "is {}, which takes {} bytes, but its buffer has {}", tensor, size,
         bytes.size());
  bytes = bytes.slice(0, size);  // some writers pad a buffer
  if (is_int4) {
    charge_expansion(tensor.bytes());
    return unpack_int4(bytes, tensor.bytes());
  }
  if (is_aligned(bytes.data(), alignment_of(tensor.dtype))) return bytes;
  file_.charge(bytes.size());
  return SharedBytes::copy_of(bytes.data(), bytes.size());
}

// The graph has no scales by blocks, so the constant becomes float32.
void TensorTable::apply_block_scales(const flat::Table& blocks, Tensor& tensor) {
  expect_supported(tensor.is_constant() && tensor.dtype == DType::i8 &&
                       blocks[schema::blocks::kZeroPoints] < 0 &&
                       blocks[schema::blocks::kShape].empty(),
                   "is quantized by blocks, which is supported only for symmetric int4 and int8 "
                   "constants, along their last axis");
  const Tensor scales =
      as_stored(tables_.at(blocks[schema::blocks::kScales], "tensor"), /*has_writer=*/false);
  charge_expansion(tensor.elements() * sizeof(float));
  tensor.constant = dequantize_blocks(tensor, scales, blocks[schema::blocks::kSize]);
  tensor.dtype = DType::f32;
}

// Compressed weights rightly outgrow their file, so they draw less on its budget than copies do.
void TensorTable::charge_expansion(size_t bytes) {
  constexpr size_t kDiscount = 8;
  file_.charge(bytes / kDiscount);
}

}  // namespace plait::tflite
