#include "input/npy.h"

#include <algorithm>
#include <charconv>

#include "base/arithmetic.h"
#include "base/file.h"

namespace plait::cli {
namespace {

// The magic, two bytes of version, the header's length, the header (a Python dict), the data.
constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthOffset = kMagic.size() + 2;

constexpr std::pair<char, std::string_view> kKinds[] = {
    {'f', "float"}, {'i', "int"}, {'u', "uint"}, {'c', "complex"}, {'b', "bool"}};

void expect_sound(bool condition) {
  if (!condition) fail(ErrorCode::invalid_argument, "the .npy header is truncated or damaged");
}

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// The header from the value of `key` onwards.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t position = header.find(key);
  expect_sound(position != std::string_view::npos);
  return without_leading(header.substr(position + key.size()), "'\": ");
}

// Takes a number off the front of `text`.
int64_t take_number(std::string_view& text) {
  int64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  expect_sound(error == std::errc() && number >= 0);
  text.remove_prefix(stop - text.data());
  return number;
}

Shape parse_shape(std::string_view tuple) {
  expect_sound(tuple.starts_with('('));
  Shape shape;
  for (tuple.remove_prefix(1); !(tuple = without_leading(tuple, ", L")).starts_with(')');) {
    shape.push_back(take_number(tuple));
  }
  check_shape(shape);
  return shape;
}

struct ElementType {
  std::string name;
  int64_t size;
  int64_t swapped_size;  // of each run of bytes that is stored backwards; 1 for none
};

// From a description such as "<f4".
ElementType parse_type(std::string_view description) {
  expect_sound(description.size() > 2);
  const auto* kind =
      std::ranges::find(kKinds, description[1], [](auto each) { return each.first; });
  if (kind == std::end(kKinds)) fail(ErrorCode::invalid_argument, "expected an array of numbers");
  std::string_view digits = description.substr(2);
  const int64_t size = take_number(digits);
  expect_sound(size >= 1 && size <= 32);
  if (kind->first == 'b' && size == 1) return {"bool", size, 1};
  const int64_t parts = kind->first == 'c' ? 2 : 1;
  expect_sound(size % parts == 0);
  return {format("{}{}", kind->second, size * 8), size, description[0] == '>' ? size / parts : 1};
}

// In Fortran order it is the first axis that changes fastest.
void copy_from_fortran_order(std::byte* to, const std::byte* from, const Shape& shape,
                             int64_t size) {
  Coordinates strides;
  for (size_t axis = 0; axis < shape.size(); ++axis) strides.push_back(product(shape, 0, axis));
  for_each_position(shape, [&](int64_t index, const Coordinates& position) {
    copy_bytes(to + index * size, from + offset_of(position, strides) * size, size);
  });
}

AlignedBytes native_elements(const SharedBytes& stored, const ElementType& type, const Shape& shape,
                             bool is_fortran) {
  AlignedBytes bytes(stored.size());
  if (is_fortran) {
    copy_from_fortran_order(bytes.data(), stored.data(), shape, type.size);
  } else {
    copy_bytes(bytes.data(), stored.data(), stored.size());
  }
  for (size_t i = 0; type.swapped_size > 1 && i < bytes.size(); i += type.swapped_size) {
    std::reverse(bytes.data() + i, bytes.data() + i + type.swapped_size);
  }
  return bytes;
}

}  // namespace

bool is_npy(std::string_view content) { return content.starts_with(kMagic); }

NpyArray parse_npy(const SharedBytes& file) {
  const std::string_view content = file.text();
  if (!is_npy(content)) fail(ErrorCode::invalid_argument, "expected a NumPy .npy file");
  expect_sound(content.size() >= kLengthOffset + sizeof(uint32_t));
  const size_t length_bytes = content[kMagic.size()] == 1 ? 2 : 4;
  uint32_t length = 0;
  copy_bytes(&length, file.data() + kLengthOffset, length_bytes);
  const size_t data_offset = kLengthOffset + length_bytes + length;
  expect_sound(data_offset <= content.size());
  const std::string_view header = content.substr(kLengthOffset + length_bytes, length);

  const ElementType type = parse_type(value_of(header, "descr"));
  const Shape shape = parse_shape(value_of(header, "shape"));
  const std::string_view order = value_of(header, "fortran_order");
  const bool is_fortran = shape.size() > 1 && !order.starts_with("False");
  expect_sound(!is_fortran || order.starts_with("True"));
  const size_t bytes = product(shape) * type.size;
  if (content.size() - data_offset != bytes) {
    fail(ErrorCode::invalid_argument, "expected {} bytes of data for {}{}, but the file has {}",
         bytes, type.name, shape, content.size() - data_offset);
  }
  return {type.name, shape,
          native_elements(file.slice(data_offset, bytes), type, shape, is_fortran)};
}

void write_npy(const std::string& path, const Tensor& tensor, std::span<const std::byte> data) {
  if (tensor.dtype == DType::bf16) {  // NumPy lacks it, and float32 loses nothing
    const auto* narrow = reinterpret_cast<const BFloat16*>(data.data());
    const std::vector<float> wide(narrow, narrow + tensor.elements());
    return write_npy(path, {.shape = tensor.shape}, std::as_bytes(std::span(wide)));
  }
  const size_t size = size_of(tensor.dtype);
  const char kind = to_string(tensor.dtype).front();  // NumPy's letter is its name's first
  std::string header =
      format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
             size == 1 ? '|' : '<', kind, size, join(tensor.shape), tensor.rank() == 1 ? "," : "");
  constexpr size_t kPrefixBytes = kLengthOffset + 2;
  header.resize(round_up(kPrefixBytes + header.size() + 1, kAlignment) - kPrefixBytes, ' ');
  header.back() = '\n';

  std::string content(kMagic);
  content += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  content += header;
  content += std::string_view(reinterpret_cast<const char*>(data.data()), data.size());
  write_file(path, content);
}

}  // namespace plait::cli
