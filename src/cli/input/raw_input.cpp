#include "input/raw_input.h"

#include <algorithm>
#include <cctype>

#include "base/extension.h"
#include "import/foreign.h"

namespace plait::cli {
namespace {

// Those of formats that have no signature, or that are read if they do have theirs.
bool is_named_as_a_format(const std::string& path) {
  return has_extension(path,
                       {".npz",  ".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tga", ".svg",  ".ico",
                        ".dcm",  ".nii", ".wav",  ".mp3", ".aac",  ".csv", ".tsv", ".json", ".xml",
                        ".yaml", ".pb",  ".onnx", ".pt",  ".pth",  ".pkl", ".tar"});
}

// Bytes alone can be such characters by chance, as in a dark picture; wider numbers hardly can.
bool is_numbers_as_text(std::string_view content, const Tensor& tensor) {
  constexpr size_t kFewestBytes = 8;
  const auto is_letter = [](unsigned char c) {
    return std::isprint(c) != 0 || std::isspace(c) != 0;
  };
  return size_of(tensor.dtype) > 1 && content.size() >= kFewestBytes &&
         std::ranges::all_of(content, is_letter) &&
         content.find_first_of("0123456789") != std::string_view::npos &&
         content.find_first_of(",; \t\r\n") != std::string_view::npos;
}

// Empty if it may be raw bytes.
std::string describe_format(const InputFile& file, const Tensor& tensor) {
  const std::string_view content = file.content.text();
  if (const std::string_view kind = known_format(content); !kind.empty()) {
    return format("looks like {}", kind);
  }
  if (is_numbers_as_text(content, tensor)) {
    return "looks like numbers as text, such as CSV or JSON; save them with numpy.save";
  }
  if (!is_named_as_a_format(file.name)) return "";
  return format("is none of those, and is named as a {} file",
                file.name.substr(file.name.rfind('.')));
}

}  // namespace

Input raw_input(const InputFile& file, const Tensor& tensor) {
  const SharedBytes& content = file.content;
  const std::string kind = describe_format(file, tensor);
  if (!kind.empty() || content.size() != tensor.bytes()) {
    fail(ErrorCode::invalid_argument,
         "expected {} raw bytes for {}, an .npy or .npz file, a JPEG, PNG, WebP or BMP picture, or "
         "a WAV sound, but the file {}",
         tensor.bytes(), tensor,
         kind.empty() ? format("is {} bytes of something else", content.size()) : kind);
  }
  return {tensor.shape, SharedBytes::copy_of(content.data(), content.size())};
}

}  // namespace plait::cli
