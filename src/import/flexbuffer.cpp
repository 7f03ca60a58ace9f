#include "import/flexbuffer.h"

#include <bit>

#include "graph/node.h"

namespace plait::flat {
namespace {

// A type byte holds one of these, above two bits for the width of what the value points to.
enum class FlexType : uint8_t { integer = 1, natural = 2, real = 3, map = 9, boolean = 26 };

FlexType flex_type(uint64_t byte) { return static_cast<FlexType>(byte >> 2); }

}  // namespace

FlexMap::FlexMap(SharedBytes bytes) : bytes_(std::move(bytes)) {
  const uint64_t root_width = read(bytes_.size() - 1, 1);
  const uint64_t type = read(bytes_.size() - 2, 1);
  expect(flex_type(type) == FlexType::map, "its options are not a FlexBuffer map");
  values_ = follow(bytes_.size() - 2 - root_width, root_width);
  width_ = uint64_t{1} << (type & 3);
  size_ = read(values_ - width_, width_);
}

uint64_t FlexMap::read(uint64_t position, uint64_t width) const {
  expect(std::has_single_bit(width) && width <= 8 && position < bytes_.size() &&
             width <= bytes_.size() - position,
         "its options are missing or damaged");
  uint64_t value = 0;
  copy_bytes(&value, bytes_.data() + position, width);
  return value;
}

uint64_t FlexMap::follow(uint64_t position, uint64_t width) const {
  return position - read(position, width);
}

bool FlexMap::has_text(uint64_t position, std::string_view text) const {
  for (const char letter : text) {
    if (read(position++, 1) != static_cast<uint8_t>(letter)) return false;
  }
  return read(position, 1) == 0;
}

double FlexMap::value_at(uint64_t index, std::string_view key) const {
  const uint64_t bits = read(values_ + index * width_, width_);
  const FlexType type = flex_type(read(values_ + size_ * width_ + index, 1));
  if (type == FlexType::natural || type == FlexType::boolean) return static_cast<double>(bits);
  if (type == FlexType::integer) {
    const uint64_t unused = 64 - 8 * width_;
    return static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
  }
  expect(type == FlexType::real && width_ >= 4, "its option {} is not a number", key);
  if (width_ == 8) return std::bit_cast<double>(bits);
  return std::bit_cast<float>(static_cast<uint32_t>(bits));
}

std::optional<double> FlexMap::number(std::string_view key) const {
  const uint64_t keys = follow(values_ - 3 * width_, width_);
  const uint64_t key_width = read(values_ - 2 * width_, width_);
  for (uint64_t i = 0; i < size_; ++i) {
    if (has_text(follow(keys + i * key_width, key_width), key)) return value_at(i, key);
  }
  return std::nullopt;
}

}  // namespace plait::flat
