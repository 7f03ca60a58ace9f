#include "graph/packed.h"

#include <cstring>

#include "base/arithmetic.h"
#include "graph/node.h"

namespace plait {
namespace {

int32_t code_at(const BlockEncoding& encoding, const std::byte* codes, int64_t index) {
  const int64_t bit = index * encoding.bits;
  const int32_t code =
      std::to_integer<int32_t>(codes[bit / 8]) >> bit % 8 & ((1 << encoding.bits) - 1);
  return (code ^ encoding.sign_bit()) - encoding.sign_bit();
}

// Sixteen bytes at a time. Returns how many codes it has written.
size_t spread_nibbles(const std::byte* from, uint8_t flip, std::span<uint8_t> to) {
  using Bytes = uint8_t __attribute__((vector_size(16)));
  size_t done = 0;
  for (; done + 2 * sizeof(Bytes) <= to.size(); done += 2 * sizeof(Bytes)) {
    Bytes both;
    std::memcpy(&both, from + done / 2, sizeof both);
    const Bytes low = (both & 15) ^ flip;
    const Bytes high = (both >> 4) ^ flip;
    const Bytes spread[] = {
        __builtin_shufflevector(low, high, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
        __builtin_shufflevector(low, high, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15,
                                31)};
    std::memcpy(&to[done], spread, sizeof spread);
  }
  return done;
}

size_t zero_point_bytes(const Tensor& packed) {
  const BlockEncoding& encoding = *packed.blocks;
  Shape counts = block_counts(packed);
  if (encoding.zero_point_pitch > 0) counts.back() = encoding.zero_point_pitch;
  return encoding.zero_point_type ? product(counts) * size_of(*encoding.zero_point_type)
                                  : encoding.bytes_of(product(counts));
}

void decode_in_row(const PackedRow& row, int64_t extent, int64_t column, std::span<float> values) {
  for (int64_t i = 0; i < std::ssize(values);) {
    const int64_t block = (column + i) / extent;
    const float scale = row.scale(block);
    const float zero = row.zero_point(block);
    const int64_t end = i + std::min(std::ssize(values) - i, extent - (column + i) % extent);
    for (; i < end; ++i) values[i] = (static_cast<float>(row.code(column + i)) - zero) * scale;
  }
}

}  // namespace

void pack_as(Tensor& tensor, BlockEncoding encoding) {
  tensor.dtype = DType::packed;
  tensor.blocks = std::make_shared<BlockEncoding>(std::move(encoding));
}

BlockEncoding encoding_in(const RecordType& type, size_t rank) {
  expect(rank > 0, "is {}, but has no axis", type.name);
  Shape extents = Shape::filled(rank, 1);
  extents.back() = type.elements;
  return {.bits = type.bits,
          .is_signed = false,
          .extents = extents,
          .records = &type,
          .allows_8_bit_inputs = true};
}

Shape block_counts(const Tensor& packed) {
  Shape counts = packed.shape;
  for (size_t axis = 0; axis < counts.size(); ++axis) {
    if (counts[axis] > 0) counts[axis] = (counts[axis] - 1) / packed.blocks->extents[axis] + 1;
  }
  return counts;
}

void verify_blocks(const Tensor& packed) {
  expect(packed.blocks && packed.is_constant(), "is packed, but no constant");
  const BlockEncoding& encoding = *packed.blocks;
  expect(
      encoding.records != nullptr || encoding.bits == 2 || encoding.bits == 4 || encoding.bits == 8,
      "has codes of {} bits", encoding.bits);
  if (!encoding.has_scales()) return;
  expect(encoding.extents.size() == packed.rank() && std::ranges::min(encoding.extents) > 0,
         "is {}, which does not form blocks of {}", packed, encoding.extents);
  if (encoding.records != nullptr) {
    return expect(packed.shape.back() % encoding.records->elements == 0,
                  "is {}, whose rows are no multiple of {}", packed, encoding.records->elements);
  }
  const Shape counts = block_counts(packed);
  const size_t count = product(counts);
  expect((encoding.code_pitch == 0 || encoding.code_pitch >= packed.shape.back()) &&
             (encoding.zero_point_pitch == 0 || encoding.zero_point_pitch >= counts.back()),
         "has rows that overlap");
  expect(widened(encoding.scale_type) == DType::f32 &&
             encoding.scales.size() == count * size_of(encoding.scale_type),
         "needs a scale of 16 or 32 bits for each of its {} blocks", count);
  expect(!encoding.zero_points || encoding.zero_points.size() == zero_point_bytes(packed),
         "needs a zero point for each of its {} blocks", count);
}

bool suits_products(const Tensor& packed, size_t axis) {
  const BlockEncoding& encoding = *packed.blocks;
  if (!encoding.has_scales() || packed.rank() != 2 || encoding.extents.size() != 2) return false;
  if (encoding.records != nullptr) return axis == 1;
  return encoding.extents[axis] % kShortestBlock == 0 ||
         encoding.extents[axis] >= packed.shape[axis];
}

void decode(const Tensor& packed, int64_t first, std::span<float> values) {
  if (const RecordType* type = packed.blocks->records) {
    for (int64_t i = 0; i < std::ssize(values); i += type->elements) {
      type->decode(packed.constant.data() + (first + i) / type->elements * type->bytes, &values[i]);
    }
    return;
  }
  const int64_t length = packed.shape.back();
  while (!values.empty()) {
    const int64_t count = std::min(std::ssize(values), length - first % length);
    decode_in_row({packed, first / length}, packed.blocks->extents.back(), first % length,
                  values.first(count));
    first += count;
    values = values.subspan(count);
  }
}

void unpack(const Tensor& packed, std::span<std::byte> codes) {
  for (int64_t i = 0; i < std::ssize(codes); ++i) {
    codes[i] = static_cast<std::byte>(code_at(*packed.blocks, packed.constant.data(), i));
  }
}

PackedRow::PackedRow(const Tensor& packed, int64_t row)
    : encoding_(*packed.blocks), codes_(packed.constant.data()) {
  const Shape counts = block_counts(packed);
  const Coordinates at = position_of(row * packed.shape.back(), packed.shape);
  int64_t block_row = 0;
  for (size_t axis = 0; axis + 1 < at.size(); ++axis) {
    block_row = block_row * counts[axis] + at[axis] / encoding_.extents[axis];
  }
  first_code_ = row * std::max(encoding_.code_pitch, packed.shape.back());
  first_scale_ = block_row * counts.back();
  first_zero_point_ = block_row * std::max(encoding_.zero_point_pitch, counts.back());
}

int32_t PackedRow::code(int64_t column) const {
  return code_at(encoding_, codes_, first_code_ + column);
}

float PackedRow::scale(int64_t block) const {
  return element_as<float>(encoding_.scale_type, encoding_.scales.data(), first_scale_ + block);
}

float PackedRow::zero_point(int64_t block) const {
  const std::byte* const all = encoding_.zero_points.data();
  if (!encoding_.zero_points) return static_cast<float>(encoding_.zero_point);
  return encoding_.zero_point_type
             ? element_as<float>(*encoding_.zero_point_type, all, first_zero_point_ + block)
             : static_cast<float>(code_at(encoding_, all, first_zero_point_ + block));
}

void PackedRow::unsigned_codes(std::span<uint8_t> to) const {
  const auto flip = static_cast<uint8_t>(encoding_.sign_bit());
  size_t done = 0;
  if (encoding_.bits == 8) {
    const auto* from = reinterpret_cast<const uint8_t*>(codes_ + first_code_);
    for (; done < to.size(); ++done) to[done] = from[done] ^ flip;
  } else if (encoding_.bits == 4 && first_code_ % 2 == 0) {
    done = spread_nibbles(codes_ + first_code_ / 2, flip, to);
  }
  for (; done < to.size(); ++done) to[done] = code(static_cast<int64_t>(done)) + flip;
}

}  // namespace plait
