#include "input/exif.h"

#include <cstdint>
#include <iterator>

namespace plait::cli {
namespace {

using namespace std::string_view_literals;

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

// 0 if it does not lie within `bytes`.
size_t number_at(std::string_view bytes, size_t position, size_t size, bool big_endian = true) {
  if (position + size > bytes.size()) return 0;
  size_t number = 0;
  for (size_t i = 0; i < size; ++i) {
    number = number << 8 | static_cast<uint8_t>(bytes[position + (big_endian ? i : size - 1 - i)]);
  }
  return number;
}

// These two find the TIFF structure that holds the tags. It is empty if there is none.
std::string_view exif_of_jpeg(std::string_view jpeg) {
  constexpr std::string_view kHeader = "Exif\0\0"sv;
  constexpr size_t kLowestMarker = 0xffc0;
  constexpr size_t kStartOfScan = 0xffda;
  // A segment is a marker, a length that counts itself, and its content.
  for (size_t position = 2;;) {
    const size_t marker = number_at(jpeg, position, 2);
    const size_t length = number_at(jpeg, position + 2, 2);
    if (marker < kLowestMarker || marker == kStartOfScan || length < 2) return {};
    const std::string_view segment = jpeg.substr(position + 4, length - 2);
    if (segment.starts_with(kHeader)) return segment.substr(kHeader.size());
    position += 2 + length;
  }
}

std::string_view exif_of_png(std::string_view png) {
  // A chunk is its content's length, a type, the content and a checksum.
  for (size_t position = 8; position + 8 <= png.size();) {
    const size_t length = number_at(png, position, 4);
    if (png.substr(position + 4, 4) == "eXIf") return png.substr(position + 8, length);
    position += 12 + length;
  }
  return {};
}

std::string_view exif_of(std::string_view content) {
  if (content.starts_with("\xff\xd8")) return exif_of_jpeg(content);
  return content.starts_with("\x89PNG") ? exif_of_png(content) : ""sv;
}

}  // namespace

Orientation orientation_of(std::string_view content) {
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;  // a tag, a type, a count and, 8 bytes in, the value
  const std::string_view tiff = exif_of(content);
  const auto number = [&](size_t position, size_t size) {
    return number_at(tiff, position, size, tiff.starts_with("MM"));
  };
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
