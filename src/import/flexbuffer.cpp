#include "import/flexbuffer.h"

#include <bit>

#include "graph/node.h"

namespace plait::flat {
namespace {

// A type byte holds one of these, above two bits for the width of what the value points to.
enum class FlexType : uint8_t {
  integer = 1,
  natural = 2,
  real = 3,
  text = 5,
  map = 9,
  integers = 11,
  naturals = 12,
  boolean = 26
};

FlexType flex_type(uint64_t byte) { return static_cast<FlexType>(byte >> 2); }

int64_t sign_extended(uint64_t bits, uint64_t width) {
  const uint64_t unused = 64 - 8 * width;
  return static_cast<int64_t>(bits << unused) >> unused;
}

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

uint64_t FlexMap::type_at(uint64_t index) const {
  return read(values_ + size_ * width_ + index, 1);
}

double FlexMap::value_at(uint64_t index, std::string_view key) const {
  const uint64_t bits = read(values_ + index * width_, width_);
  const FlexType type = flex_type(type_at(index));
  if (type == FlexType::natural || type == FlexType::boolean) return static_cast<double>(bits);
  if (type == FlexType::integer) return static_cast<double>(sign_extended(bits, width_));
  expect(type == FlexType::real && width_ >= 4, "its option {} is not a number", key);
  if (width_ == 8) return std::bit_cast<double>(bits);
  return std::bit_cast<float>(static_cast<uint32_t>(bits));
}

std::optional<uint64_t> FlexMap::index_of(std::string_view key) const {
  const uint64_t keys = follow(values_ - 3 * width_, width_);
  const uint64_t key_width = read(values_ - 2 * width_, width_);
  for (uint64_t i = 0; i < size_; ++i) {
    if (has_text(follow(keys + i * key_width, key_width), key)) return i;
  }
  return std::nullopt;
}

std::optional<double> FlexMap::number(std::string_view key) const {
  const std::optional<uint64_t> index = index_of(key);
  return index ? std::optional(value_at(*index, key)) : std::nullopt;
}

int32_t FlexMap::integer(std::string_view key, int32_t least, int32_t most) const {
  const std::optional<double> value = number(key);
  expect(value.has_value(), "its option {} is missing", key);
  expect(*value >= least && *value <= most, "its option {} is {}; expected {} to {}", key, *value,
         least, most);
  return static_cast<int32_t>(*value);
}

std::optional<std::string> FlexMap::text(std::string_view key) const {
  const std::optional<uint64_t> index = index_of(key);
  if (!index) return std::nullopt;
  expect(flex_type(type_at(*index)) == FlexType::text, "its option {} is not a text", key);
  std::string text;
  for (uint64_t at = follow(values_ + *index * width_, width_); read(at, 1) != 0; ++at) {
    text += static_cast<char>(read(at, 1));
  }
  return text;
}

std::vector<int64_t> FlexMap::integers(std::string_view key) const {
  const std::optional<uint64_t> index = index_of(key);
  if (!index) return {};
  const FlexType type = flex_type(type_at(*index));
  expect(type == FlexType::integers || type == FlexType::naturals,
         "its option {} is not a typed vector of integers", key);
  const uint64_t first = follow(values_ + *index * width_, width_);
  const uint64_t width = uint64_t{1} << (type_at(*index) & 3);
  std::vector<int64_t> items;
  for (uint64_t i = 0, count = read(first - width, width); i < count; ++i) {
    const uint64_t bits = read(first + i * width, width);
    items.push_back(type == FlexType::integers ? sign_extended(bits, width)
                                               : static_cast<int64_t>(bits));
  }
  return items;
}

}  // namespace plait::flat
