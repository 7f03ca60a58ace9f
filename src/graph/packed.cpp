#include "graph/packed.h"

#include "base/arithmetic.h"
#include "graph/node.h"

namespace plait {
namespace {

int32_t code_at(const BlockEncoding& encoding, const SharedBytes& codes, int64_t index) {
  const int64_t bit = index * encoding.bits;
  const int32_t code =
      std::to_integer<int32_t>(codes.data()[bit / 8]) >> bit % 8 & ((1 << encoding.bits) - 1);
  const int32_t sign = encoding.is_signed ? 1 << (encoding.bits - 1) : 0;
  return (code ^ sign) - sign;
}

// Some elements of one row, the first of them at `column`. The row begins in the block `block`.
void decode_in_row(const Tensor& packed, int64_t first, int64_t column, int64_t block,
                   std::span<float> values) {
  const BlockEncoding& encoding = *packed.blocks;
  const int64_t extent = encoding.extents.back();
  for (int64_t i = 0; i < std::ssize(values);) {
    const int64_t own = block + (column + i) / extent;
    const auto scale = element_as<float>(encoding.scale_type, encoding.scales.data(), own);
    const int32_t zero = encoding.zero_points ? code_at(encoding, encoding.zero_points, own) : 0;
    const int64_t end = i + std::min(std::ssize(values) - i, extent - (column + i) % extent);
    for (; i < end; ++i) {
      values[i] = static_cast<float>(code_at(encoding, packed.constant, first + i) - zero) * scale;
    }
  }
}

}  // namespace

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
  expect(encoding.bits == 2 || encoding.bits == 4 || encoding.bits == 8, "has codes of {} bits",
         encoding.bits);
  if (!encoding.has_scales()) return;
  expect(encoding.extents.size() == packed.rank() && std::ranges::min(encoding.extents) > 0,
         "is {}, which does not form blocks of {}", packed, encoding.extents);
  const size_t count = product(block_counts(packed));
  expect(widened(encoding.scale_type) == DType::f32 &&
             encoding.scales.size() == count * size_of(encoding.scale_type),
         "needs a scale of 16 or 32 bits for each of its {} blocks", count);
  expect(!encoding.zero_points || encoding.zero_points.size() == encoding.bytes_of(count),
         "needs a zero point for each of its {} blocks", count);
}

void decode(const Tensor& packed, int64_t first, std::span<float> values) {
  const Coordinates strides = strides_of(block_counts(packed));
  while (!values.empty()) {
    const Coordinates at = position_of(first, packed.shape);
    int64_t block = 0;
    for (size_t axis = 0; axis + 1 < at.size(); ++axis) {
      block += at[axis] / packed.blocks->extents[axis] * strides[axis];
    }
    const int64_t count = std::min(std::ssize(values), packed.shape.back() - at.back());
    decode_in_row(packed, first, at.back(), block, values.first(count));
    first += count;
    values = values.subspan(count);
  }
}

void unpack(const Tensor& packed, std::span<std::byte> codes) {
  for (int64_t i = 0; i < std::ssize(codes); ++i) {
    codes[i] = static_cast<std::byte>(code_at(*packed.blocks, packed.constant, i));
  }
}

}  // namespace plait
