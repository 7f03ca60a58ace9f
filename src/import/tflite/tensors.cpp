#include "import/tflite/tensors.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "graph/node.h"
#include "import/tflite/schema.h"
#include "import/tflite/sparse.h"
#include "import/tflite/subgraphs.h"

namespace plait::tflite {
namespace {

struct Type {
  const char* name;
  std::optional<DType> dtype;
  int packed_bits = 0;  // for the signed integers that only a constant can be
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
    {"int4", {}, 4},
    {"bfloat16", DType::bf16},
    {"int2", {}, 2},
    {"uint4"},
    {"float8_e4m3fn"},
    {"float8_e5m2"},
};

struct CircleType {
  const char* name;
  const RecordType* records = nullptr;
};

// Their codes, as signed bytes, count down from -1.
constexpr CircleType kCircleTypes[] = {
    {"uint4"},
    {"ggml_q4_0", &records::kQ40},
    {"ggml_q4_1", &records::kQ41},
    {"ggml_q8_0", &records::kQ80},
    {"ggml_q8_1"},
    {"mxfp4"},
    {"mxint8"},
};

// Null unless it is one of circle's own. Those that are no records are refused.
const RecordType* record_type(uint8_t code, Dialect dialect) {
  const size_t own = UINT8_MAX - code;
  if (dialect != Dialect::circle || own >= std::size(kCircleTypes)) return nullptr;
  expect_supported(kCircleTypes[own].records != nullptr, "its type, {}, is not supported",
                   kCircleTypes[own].name);
  return kCircleTypes[own].records;
}

DType supported_dtype(uint8_t code) {
  expect_supported(code < std::size(kTypes), "has the unknown type {}", code);
  const std::optional<DType> dtype = dtype_of(code);
  if (!dtype) fail(ErrorCode::unsupported, "its type, {}, is not supported", kTypes[code].name);
  return *dtype;
}

// The first `count` codes, a byte each.
SharedBytes unpacked_codes(const Tensor& packed, size_t count) {
  AlignedBytes codes(count);
  unpack(packed, {codes.data(), count});
  return codes;
}

// It keeps its name and its shape, and becomes int8 with these bytes.
void replace_codes(Tensor& packed, SharedBytes bytes) {
  packed = {packed.name, DType::i8, packed.shape, packed.quantization, std::move(bytes)};
}

template <class T>
bool all_equal(const std::vector<T>& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end();
}

// A table may hold just the range that training saw, and one on a float tensor means nothing.
Quantization quantization_of(const flat::Table& table, const Tensor& tensor) {
  if (range_of(tensor.dtype).max == 0 && !tensor.blocks) return {};
  expect_supported(table[schema::quantization::kDetailsTag] == 0,
                   "is quantized by a custom scheme, which is not supported");
  std::vector<float> scales = table[schema::quantization::kScales];
  // A lone scale of zero is how older writers say "none", except on weights that are all zero.
  const bool is_weights = tensor.is_constant() && (is_8_bit(tensor.dtype) || tensor.blocks);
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
  return index == 0 ? SharedBytes() : buffer_at(file, index);
}

SharedBytes buffer_at(flat::File& file, uint32_t index) {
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

std::vector<StoredFloats> TensorTable::stored_floats() const {
  std::vector<StoredFloats> found;
  for (int32_t index = 0; index < std::ssize(ids_); ++index) {
    if (ids_[index] == kAbsent) continue;
    const Tensor& tensor = tensors_[ids_[index]];
    if (!tensor.is_constant() || widened(tensor.dtype) != DType::f32) continue;
    // A DENSIFY's result is a constant too, but has no bytes in the file.
    const flat::Table table = tables_.at(index, "tensor");
    if (!table[schema::tensor::kSparsity] && buffer_of(file_, table).size() >= tensor.bytes()) {
      found.push_back({ids_[index], index});
    }
  }
  return found;
}

TensorId TensorTable::id_of(int32_t index, bool is_written) {
  const flat::Table table = tables_.at(index, "tensor");
  if (ids_[index] == kAbsent) {
    ids_[index] =
        add(with_context([&] { return format("tensor '{}'", table[schema::tensor::kName]); },
                         [&] { return translate(table, is_written || is_input_[index]); }));
    tensors_[ids_[index]].open_shape &= is_input_[index];
  }
  // Any use may make a translator derive another tensor from this one.
  const Tensor& tensor = tensors_[ids_[index]];
  file_.charge(tensor.name.size() + tensor.quantization.scales.size());
  return ids_[index];
}

// Translators meet no packed tensor, but its decoding, which has any scales by channel.
TensorId TensorTable::add(Tensor tensor) {
  if (!tensor.blocks) return tensors_.add(std::move(tensor));
  const TensorId decoded = tensors_.add({tensor.name, Decode::result_type(tensor), tensor.shape,
                                         std::exchange(tensor.quantization, {})});
  charge_expansion(tensors_[decoded].bytes());
  builder_.add(Decode{}, {tensors_.add(std::move(tensor))}, {decoded});
  return decoded;
}

// What the caller or an operator writes is no constant, even if the file gives it a buffer.
Tensor TensorTable::translate(const flat::Table& table, bool has_writer) {
  Tensor tensor = as_stored(table, has_writer);
  if (tensor.blocks && tensor.blocks->records != nullptr) return tensor;
  const flat::Table quantization = table[schema::tensor::kQuantization];
  const uint8_t blocks_tag =
      model_.dialect() == Dialect::circle ? schema::blocks::kCircleTag : schema::blocks::kTag;
  if (quantization[schema::quantization::kDetailsTag] == blocks_tag) {
    apply_block_scales(quantization[schema::quantization::kDetails], tensor);
  } else {
    tensor.quantization = quantization_of(quantization, tensor);
  }
  if (tensor.blocks && tensor.quantization.scales == std::vector{0.0F}) {
    charge_expansion(tensor.elements());  // only a constant may have that scale
    replace_codes(tensor, unpacked_codes(tensor, tensor.elements()));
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
  const int bits = type < std::size(kTypes) ? kTypes[type].packed_bits : 0;
  Tensor tensor{table[schema::tensor::kName]};
  const RecordType* records = record_type(type, model_.dialect());
  if (bits == 0 && records == nullptr) tensor.dtype = supported_dtype(type);
  read_shape(table, tensor);
  if (bits != 0) pack_as(tensor, {bits});
  if (records != nullptr) {
    expect_supported(!table[schema::tensor::kSparsity], "is both sparse and {}", records->name);
    pack_as(tensor, encoding_in(*records, tensor.rank()));
  }
  tensor.must_round = is_16_bit_float(tensor.dtype);  // as LiteRT does
  if (!has_writer) read_constant(table, tensor);
  expect_supported(tensor.is_constant() || !tensor.blocks,
                   "its type, {}, is supported only for constants", encoding_name(tensor));
  expect_supported(tensor.is_constant() || !table[schema::tensor::kSparsity],
                   "is sparse, which is supported only for constants");
  return tensor;
}

void TensorTable::read_constant(const flat::Table& table, Tensor& tensor) {
  SharedBytes& bytes = tensor.constant;
  if (tensor.elements() == 0) {  // the format cannot tell an empty buffer from none
    bytes = AlignedBytes(0);
    return;
  }
  bytes = buffer_of(file_, table);
  if (const flat::Table sparsity = table[schema::tensor::kSparsity])
    return expand(sparsity, tensor);
  if (!bytes) return;
  expect(bytes.size() >= tensor.bytes(), "is {}, which takes {} bytes, but its buffer has {}",
         tensor, tensor.bytes(), bytes.size());
  bytes = bytes.slice(0, tensor.bytes());  // some writers pad a buffer
  if (is_aligned(bytes.data(), alignment_of(tensor.dtype))) return;
  file_.charge(bytes.size());
  bytes = SharedBytes::copy_of(bytes.data(), bytes.size());
}

// The tensor comes with the values that are stored.
void TensorTable::expand(const flat::Table& sparsity, Tensor& tensor) {
  const size_t codes = tensor.blocks ? tensor.constant.size() * 8 / tensor.blocks->bits : 0;
  charge_expansion(codes + 2 * tensor.constant.size());
  if (tensor.blocks) replace_codes(tensor, unpacked_codes(tensor, codes));
  charge_expansion(tensor.bytes());
  tensor.constant = densify(sparsity, tensor.constant, tensor);
}

void TensorTable::apply_block_scales(const flat::Table& blocks, Tensor& tensor) {
  expect_supported(tensor.is_constant() && (tensor.dtype == DType::i8 || tensor.blocks) &&
                       blocks[schema::blocks::kZeroPoints] < 0 &&
                       blocks[schema::blocks::kShape].empty(),
                   "is quantized by blocks, which is supported only for symmetric int2, int4 and "
                   "int8 constants, along their last axis");
  const int32_t size = blocks[schema::blocks::kSize];
  expect(size > 0 && tensor.rank() > 0 && tensor.shape.back() % size == 0,
         "is {}, which does not form blocks of {}", tensor, size);
  const Tensor scales =
      as_stored(tables_.at(blocks[schema::blocks::kScales], "tensor"), /*has_writer=*/false);
  expect(scales.is_constant() && widened(scales.dtype) == DType::f32 &&
             scales.elements() == tensor.elements() / size,
         "its scales are {}; expected a constant float for each block", scales);
  Shape extents = Shape::filled(tensor.rank(), 1);
  extents.back() = size;
  pack_as(tensor, {.bits = tensor.blocks ? tensor.blocks->bits : 8,
                   .extents = extents,
                   .scale_type = scales.dtype,
                   .scales = scales.constant,
                   .allows_8_bit_inputs = true});
}

// Compressed weights rightly outgrow their file, so they draw less on its budget than copies do.
void TensorTable::charge_expansion(size_t bytes) {
  constexpr size_t kDiscount = 8;
  file_.charge(bytes / kDiscount);
}

}  // namespace plait::tflite
