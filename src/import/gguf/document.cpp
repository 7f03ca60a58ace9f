#include "import/gguf/document.h"

#include <bit>

#include "base/arithmetic.h"
#include "graph/node.h"
#include "graph/packed.h"

namespace plait::gguf {
namespace {

// The types of metadata.
enum ValueType : uint8_t {
  kU8,
  kI8,
  kU16,
  kI16,
  kU32,
  kI32,
  kF32,
  kBoolean,
  kText,
  kArray,
  kU64,
  kI64,
  kF64
};

struct TensorType {
  const char* name;
  std::optional<DType> dtype;
  const RecordType* records = nullptr;
};

// By their number in the file. Those without a name have been withdrawn.
const TensorType kTensorTypes[] = {
    {"F32", DType::f32},
    {"F16", DType::f16},
    {"Q4_0", {}, &records::kQ40},
    {"Q4_1", {}, &records::kQ41},
    {},
    {},
    {"Q5_0", {}, &records::kQ50},
    {"Q5_1", {}, &records::kQ51},
    {"Q8_0", {}, &records::kQ80},
    {"Q8_1"},
    {"Q2_K"},
    {"Q3_K"},
    {"Q4_K", {}, &records::kQ4K},
    {"Q5_K", {}, &records::kQ5K},
    {"Q6_K", {}, &records::kQ6K},
    {"Q8_K"},
    {"IQ2_XXS"},
    {"IQ2_XS"},
    {"IQ3_XXS"},
    {"IQ1_S"},
    {"IQ4_NL", {}, &records::kIq4Nl},
    {"IQ3_S"},
    {"IQ2_S"},
    {"IQ4_XS"},
    {"I8"},
    {"I16"},
    {"I32"},
    {"I64"},
    {"F64"},
    {"IQ1_M"},
    {"BF16", DType::bf16},
    {},
    {},
    {},
    {"TQ1_0"},
    {"TQ2_0"},
    {},
    {},
    {},
    {"MXFP4"},
};

class Cursor {
 public:
  explicit Cursor(std::span<const std::byte> bytes) : rest_(bytes) {}

  std::span<const std::byte> rest() const { return rest_; }

  std::span<const std::byte> take(uint64_t bytes) {
    expect(bytes <= rest_.size(), "the file ends within its header; it may be truncated");
    return std::exchange(rest_, rest_.subspan(bytes)).first(bytes);
  }

  template <class T>
  T number() {
    T value;
    copy_bytes(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view text() {
    const std::span bytes = take(number<uint64_t>());
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  Item item(uint32_t type) {
    switch (type) {
      case kU8: return int64_t{number<uint8_t>()};
      case kI8: return int64_t{number<int8_t>()};
      case kU16: return int64_t{number<uint16_t>()};
      case kI16: return int64_t{number<int16_t>()};
      case kU32: return int64_t{number<uint32_t>()};
      case kI32: return int64_t{number<int32_t>()};
      case kF32: return double{number<float>()};
      case kBoolean: return number<uint8_t>() != 0;
      case kText: return text();
      case kU64: return number<uint64_t>();
      case kI64: return number<int64_t>();
      case kF64: return number<double>();
      case kArray: fail(ErrorCode::unsupported, "is an array of arrays, which is not supported");
      default: fail(ErrorCode::invalid_model, "has the unknown type {}", type);
    }
  }

  MetadataValue value() {
    MetadataValue found{.type = number<uint32_t>(), .count = 1};
    if (found.type == kArray) found = {number<uint32_t>(), true, number<uint64_t>()};
    const std::span start = rest_;
    for (uint64_t i = 0; i < found.count; ++i) item(found.type);
    found.bytes = start.first(start.size() - rest_.size());
    return found;
  }

 private:
  std::span<const std::byte> rest_;
};

struct Header {
  uint64_t tensors;
  Metadata metadata;
};

Header read_header(Cursor& cursor) {
  expect(cursor.number<std::array<char, 4>>() == std::array{'G', 'G', 'U', 'F'},
         "it is no GGUF file");
  const auto version = cursor.number<uint32_t>();
  expect_supported(version != __builtin_bswap32(3),
                   "it is a big-endian GGUF file; expected a little-endian one");
  // The third only added that byte order.
  expect_supported(version == 2 || version == 3, "it is GGUF version {}; expected 2 or 3", version);
  Header header{cursor.number<uint64_t>()};
  const auto keys = cursor.number<uint64_t>();
  expect(std::max(header.tensors, keys) <= Document::kMostEntries,
         "it declares {} tensors and {} keys; the limit is {} of each", header.tensors, keys,
         Document::kMostEntries);
  for (uint64_t i = 0; i < keys; ++i) {
    const std::string_view key = cursor.text();
    with_context(
        [&] { return format("the key '{:.200}'", key); },
        [&] { expect(header.metadata.emplace(key, cursor.value()).second, "appears twice"); });
  }
  return header;
}

void set_type(Tensor& tensor, uint32_t number) {
  const TensorType type = number < std::size(kTensorTypes) ? kTensorTypes[number] : TensorType{};
  expect_supported(type.name != nullptr, "has the unknown type {}", number);
  if (type.dtype) {
    tensor.dtype = *type.dtype;
    return;
  }
  if (type.records == nullptr) {
    std::vector<const char*> known;
    for (const TensorType& each : kTensorTypes) {
      if (each.dtype || each.records != nullptr) known.push_back(each.name);
    }
    fail(ErrorCode::unsupported, "its type, {}, is not supported; expected one of {}", type.name,
         join(known));
  }
  pack_as(tensor, encoding_in(*type.records, tensor.rank()));
  expect(tensor.shape.back() % type.records->elements == 0,
         "is {}, whose rows are no multiple of {}", tensor, type.records->elements);
}

struct PlacedTensor {
  Tensor tensor;
  uint64_t offset;
};

PlacedTensor read_tensor(Cursor& cursor) {
  constexpr size_t kLongestName = 256;
  constexpr uint32_t kMostAxes = 4;
  const std::string_view name = cursor.text();
  expect(name.size() <= kLongestName, "a tensor's name has {} bytes; the limit is {}", name.size(),
         kLongestName);
  return with_context([&] { return format("tensor '{}'", name); },
                      [&] {
                        Tensor tensor{std::string(name)};
                        const auto axes = cursor.number<uint32_t>();
                        expect(axes <= kMostAxes, "has {} axes; expected at most {}", axes,
                               kMostAxes);
                        for (uint32_t axis = 0; axis < axes; ++axis)
                          tensor.shape.push_back(cursor.number<int64_t>());
                        std::ranges::reverse(tensor.shape);
                        check_shape(tensor.shape);
                        set_type(tensor, cursor.number<uint32_t>());
                        return PlacedTensor{std::move(tensor), cursor.number<uint64_t>()};
                      });
}

std::optional<Item> item_at(const Metadata& metadata, std::string_view key) {
  const auto found = metadata.find(key);
  if (found == metadata.end()) return std::nullopt;
  expect_supported(!found->second.is_array, "the key '{}' is an array; expected one value", key);
  return Cursor(found->second.bytes).item(found->second.type);
}

}  // namespace

void MetadataValue::for_each(FunctionRef<void(const Item&)> visit) const {
  Cursor cursor(bytes);
  for (uint64_t i = 0; i < count; ++i) visit(cursor.item(type));
}

bool recognizes(const SharedBytes& bytes) { return bytes.text().starts_with("GGUF"); }

Metadata read_metadata(const SharedBytes& bytes) {
  Cursor cursor(bytes.span());
  return read_header(cursor).metadata;
}

Document read_document(const SharedBytes& bytes) {
  Cursor cursor(bytes.span());
  Header header = read_header(cursor);
  std::vector<PlacedTensor> placed;
  while (placed.size() < header.tensors) placed.push_back(read_tensor(cursor));
  std::ranges::stable_sort(placed, {}, &PlacedTensor::offset);

  const uint64_t alignment = integer_at(header.metadata, "general.alignment").value_or(32);
  expect(std::has_single_bit(alignment) && alignment <= UINT32_MAX,
         "its alignment is {}; expected a power of 2", alignment);
  const uint64_t start = round_up(bytes.size() - cursor.rest().size(), alignment);
  Document document{bytes, std::move(header.metadata)};
  uint64_t used = 0;
  for (auto& [tensor, offset] : placed) {
    expect(offset >= used && offset % alignment == 0,
           "the tensor '{}' overlaps another, or is misaligned", tensor.name);
    used = checked_add<uint64_t>(offset, tensor.bytes());
    expect(checked_add(start, used) <= bytes.size(),
           "the tensor '{}' ends at byte {}, but the file has {}; it may be truncated", tensor.name,
           start + used, bytes.size());
    tensor.constant = bytes.slice(start + offset, tensor.bytes());
    expect(document.tensors.emplace(tensor.name, tensor).second, "the tensor '{}' appears twice",
           tensor.name);
  }
  return document;
}

std::optional<int64_t> integer_at(const Metadata& metadata, std::string_view key) {
  const std::optional<Item> item = item_at(metadata, key);
  if (!item) return std::nullopt;
  if (const auto* large = std::get_if<uint64_t>(&*item))
    return std::min<uint64_t>(*large, INT64_MAX);
  expect(std::holds_alternative<int64_t>(*item), "the key '{}' is no integer", key);
  return std::get<int64_t>(*item);
}

std::optional<double> real_at(const Metadata& metadata, std::string_view key) {
  const std::optional<Item> item = item_at(metadata, key);
  if (!item) return std::nullopt;
  if (const auto* whole = std::get_if<int64_t>(&*item)) return *whole;
  expect(std::holds_alternative<double>(*item), "the key '{}' is no number", key);
  return std::get<double>(*item);
}

std::optional<std::string_view> text_at(const Metadata& metadata, std::string_view key) {
  const std::optional<Item> item = item_at(metadata, key);
  if (!item) return std::nullopt;
  expect(std::holds_alternative<std::string_view>(*item), "the key '{}' is no text", key);
  return std::get<std::string_view>(*item);
}

}  // namespace plait::gguf
