#include "input/picture/exif.h"

#include <iterator>

#include "input/binary.h"

namespace plait::cli {
namespace {

// By the tag's value, less one.
constexpr Orientation kOrientations[] = {
    {},
    {.flip_columns = true},
    {.flip_rows = true, .flip_columns = true},
    {.flip_rows = true},
    {.transpose = true},
    {.flip_rows = true, .transpose = true},
    {.flip_rows = true, .flip_columns = true, .transpose = true},
    {.flip_columns = true, .transpose = true},
};

}  // namespace

Orientation orientation_of(std::string_view exif) {
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;  // a tag, a type, a count and, 8 bytes in, the value
  const std::string_view tiff = exif.substr(exif.starts_with(kExifHeader) ? kExifHeader.size() : 0);
  const std::endian order = tiff.starts_with("MM") ? std::endian::big : std::endian::little;
  const auto number = [&](size_t at, size_t size) { return number_at(tiff, at, size, order); };
  const size_t directory = number(4, 4);
  for (size_t i = 0; i < number(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    const size_t value = number(entry + 8, 2);
    if (number(entry, 2) == kOrientationTag && value >= 1 && value <= std::size(kOrientations)) {
      return kOrientations[value - 1];
    }
  }
  return {};
}

}  // namespace plait::cli
