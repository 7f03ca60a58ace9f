#include "import/onnx/tensors.h"

#include "import/onnx/alignment.h"

namespace plait::onnx {
namespace {

struct ElementInfo {
  const char* name;
  size_t listed_size = 1;
  std::optional<DType> dtype;
  int packed_bits = 0;  // for the integers that only a constant can be
  bool is_signed = false;
};

// By the format's number. Those that follow are all of 8 bits or fewer.
constexpr ElementInfo kElements[] = {
    {"not a tensor"},
    {"float32", 4, DType::f32},
    {"uint8", 1, DType::u8},
    {"int8", 1, DType::i8},
    {"uint16", 2, DType::u16},
    {"int16", 2, DType::i16},
    {"int32", 4, DType::i32},
    {"int64", 8, DType::i64},
    {"string"},
    {"bool", 1, DType::boolean},
    {"float16", 2, DType::f16},
    {"float64", 8, DType::f64},
    {"uint32", 4, DType::u32},
    {"uint64", 8, DType::u64},
    {"complex64", 8, DType::c64},
    {"complex128", 8},
    {"bfloat16", 2, DType::bf16},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4", 1, {}, 4},
    {"int4", 1, {}, 4, true},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2", 1, {}, 2},
    {"int2", 1, {}, 2, true},
};

const ElementInfo* info_of(ElementType type) {
  return index_of(type) < std::size(kElements) ? &kElements[index_of(type)] : nullptr;
}

// All but its shape and its bytes.
Tensor typed(const TensorDef& stored) {
  const ElementInfo* info = info_of(stored.type);
  if (info == nullptr || info->packed_bits == 0) return {stored.name, dtype_of(stored.type)};
  return {
      .name = stored.name,
      .dtype = DType::packed,
      .blocks = std::make_shared<BlockEncoding>(BlockEncoding{info->packed_bits, info->is_signed})};
}

}  // namespace

DType dtype_of(ElementType type) {
  expect_supported(type != ElementType::none,
                   "only tensors are supported, not sequences, maps or optionals");
  const ElementInfo* info = info_of(type);
  if (info == nullptr)
    fail(ErrorCode::unsupported, "type {} is not supported", static_cast<int>(type));
  expect_supported(info->packed_bits == 0, "the type {} is supported only for constants",
                   info->name);
  if (!info->dtype) fail(ErrorCode::unsupported, "the type {} is not supported", info->name);
  return *info->dtype;
}

ElementType element_type_of(DType dtype) {
  const auto* found = std::ranges::find(kElements, dtype, &ElementInfo::dtype);
  return static_cast<ElementType>(found != std::end(kElements) ? found - kElements : 0);
}

size_t listed_size(ElementType type) {
  return info_of(type) != nullptr ? info_of(type)->listed_size : 1;
}

size_t stored_bytes(const TensorDef& stored) {
  const ElementInfo* info = info_of(stored.type);
  if (info == nullptr) return 0;
  size_t bits = info->dtype ? 8 * size_of(*info->dtype) : info->packed_bits;
  for (const int64_t dim : stored.dims) {
    if (__builtin_mul_overflow(bits, dim, &bits)) return 0;
  }
  return bits / 8 + (bits % 8 != 0 ? 1 : 0);
}

Tensor constant_of(const TensorDef& stored) {
  const auto decode = [&] {
    Tensor tensor = typed(stored);
    tensor.shape = {stored.dims.begin(), stored.dims.end()};
    check_shape(tensor.shape);
    expect(stored.bytes.size() == tensor.bytes(), "is {}, which takes {} bytes, but has {}", tensor,
           tensor.bytes(), stored.bytes.size());
    tensor.constant = stored.bytes;
    if (!is_aligned(stored.bytes.data(), alignment_of(tensor.dtype)) && !may_be_weights(tensor)) {
      tensor.constant = aligned_copy(stored.bytes);
    }
    return tensor;
  };
  return with_context([&] { return format("tensor '{}'", stored.name); }, decode);
}

Shape placeholder_shape(const std::vector<int64_t>& dims) {
  Shape shape;
  for (const int64_t dim : dims) shape.push_back(dim == ValueDef::kOpen ? 1 : dim);
  check_shape(shape);
  return shape;
}

}  // namespace plait::onnx
