// Numbers in the headers of files.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace plait::cli {

// An unsigned one of `size` bytes. 0 if it does not lie within `bytes`.
inline size_t number_at(std::string_view bytes, size_t position, size_t size, std::endian order) {
  if (position + size > bytes.size()) return 0;
  size_t number = 0;
  for (size_t i = 0; i < size; ++i) {
    const size_t next = order == std::endian::big ? i : size - 1 - i;
    number = number << 8 | static_cast<uint8_t>(bytes[position + next]);
  }
  return number;
}

}  // namespace plait::cli
