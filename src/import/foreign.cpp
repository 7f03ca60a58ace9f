#include "import/foreign.h"

#include <algorithm>
#include <string_view>

#include "base/format.h"

namespace plait {
namespace {

struct Magic {
  std::string_view start;
  std::string_view kind;
};

constexpr Magic kMagics[] = {
    {"version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"},
    {"\x1f\x8b", "a gzip archive; unpack it first"},
    {"\x89HDF", "an HDF5 (Keras) file; convert it to TFLite first"},
    {"\x93NUMPY", "a NumPy array"},
    {"\xff\xd8\xff", "a JPEG picture"},
    {"\x89PNG", "a PNG picture"},
    {"GIF8", "a GIF picture"},
};

bool is_text(std::string_view head) {
  return std::ranges::none_of(head, [](unsigned char c) {
    return c == 0xff || (c < ' ' && c != '\t' && c != '\n' && c != '\r');
  });
}

bool is_html(std::string_view head) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"<html", "<HTML", "<!DOCTYPE", "<!doctype"},
      [&](std::string_view tag) { return head.find(tag) != std::string_view::npos; });
}

std::string_view kind_of(std::string_view head) {
  for (const auto& [start, kind] : kMagics) {
    if (head.starts_with(start)) return kind;
  }
  if (is_text(head)) return is_html(head) ? "an HTML page; the download went wrong" : "text";
  if (head.starts_with("BM")) return "a BMP picture";
  return {};
}

}  // namespace

std::string describe_foreign(const SharedBytes& bytes) {
  constexpr size_t kShortestModel = 8;
  constexpr size_t kHeadBytes = 512;
  if (bytes.size() == 0) return "the file is empty";
  if (bytes.size() < kShortestModel) {
    return format("the file has only {} bytes; it may be truncated", bytes.size());
  }
  const std::string_view kind = kind_of(bytes.text().substr(0, kHeadBytes));
  if (kind.empty())
    return "the file lacks the identifier TFL3 or CIR0 at byte 4, and does not start as ONNX does";
  return format("the file looks like {}", kind);
}

}  // namespace plait
