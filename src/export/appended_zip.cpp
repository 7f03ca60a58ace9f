#include "export/appended_zip.h"

#include <vector>

#include "base/memory.h"

namespace plait {
namespace {

// The record that ends an archive, and an entry of its directory: their sizes and their fields.
enum ZipEnd : size_t {
  kDirectorySize = 12,
  kDirectoryStart = 16,
  kCommentSize = 20,
  kEndSize = 22
};
enum ZipEntry : size_t { kTextSizes = 28, kHeaderStart = 42, kEntrySize = 46 };

template <class T>
size_t zip_field(std::string_view file, size_t position) {
  T value;
  copy_bytes(&value, &file[position], sizeof value);
  return value;
}

}  // namespace

std::string appended_zip_at(std::string_view file, size_t position) {
  const size_t end = file.rfind("PK\5\6");
  if (end == std::string_view::npos || file.size() - end < kEndSize) return {};
  if (file.size() - end - kEndSize != zip_field<uint16_t>(file, end + kCommentSize)) return {};
  const size_t directory = end - zip_field<uint32_t>(file, end + kDirectorySize);
  const size_t origin = directory - zip_field<uint32_t>(file, end + kDirectoryStart);
  if (directory > end || origin > directory) return {};

  std::vector<size_t> offset_fields{end + kDirectoryStart};
  for (size_t entry = directory; entry + kEntrySize <= end;) {
    offset_fields.push_back(entry + kHeaderStart);
    const size_t sizes = entry + kTextSizes;  // of its name, its extra fields and its comment
    entry += kEntrySize;
    for (const size_t i : {0, 2, 4}) entry += zip_field<uint16_t>(file, sizes + i);
  }
  const auto target = [&](size_t field) { return origin + zip_field<uint32_t>(file, field); };
  size_t start = directory;
  for (const size_t field : offset_fields) start = std::min(start, target(field));

  std::string archive(file.substr(start));
  for (const size_t field : offset_fields) {
    const auto moved = static_cast<uint32_t>(target(field) - start + position);
    copy_bytes(&archive[field - start], &moved, sizeof moved);
  }
  return archive;
}

}  // namespace plait
