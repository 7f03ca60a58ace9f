#include "import/onnx/external.h"

#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "graph/node.h"

namespace plait::onnx {
namespace {

// Tied weights share their bytes. Each tensor may need a copy, though, so the sharing has a bound.
constexpr size_t kMaxSharing = 16;
constexpr size_t kFreelySharedBytes = 16 << 20;

size_t byte_count(const ExternalFiles::Entries& entries, std::string_view key, size_t otherwise) {
  const auto entry = entries.find(key);
  if (entry == entries.end()) return otherwise;
  const int64_t count = parse_integer(entry->second).value_or(-1);
  expect(count >= 0, "its {} is '{}'; expected a number of bytes", key, entry->second);
  return count;
}

}  // namespace

std::string ExternalFiles::resolve(std::string_view location) const {
  namespace fs = std::filesystem;
  if (!model_path_) {
    fail(ErrorCode::unsupported,
         "its data is in the file '{}', which a model given as bytes cannot reach; load the model "
         "by its path",
         location);
  }
  const fs::path relative(location);
  expect(location.find('\0') == std::string_view::npos, "its location holds a null character");
  expect(relative.is_relative() && std::ranges::count(relative, fs::path("..")) == 0,
         "'{}' leads outside the model's folder", location);
  try {
    const fs::path folder = fs::canonical(fs::absolute(*model_path_).parent_path());
    const fs::path place = fs::canonical(folder / relative);
    // A download cache links the model and its data into one other folder, which is its own too.
    const bool is_beside_model = place.parent_path() == fs::canonical(*model_path_).parent_path();
    expect(is_beside_model || std::ranges::mismatch(folder, place).in1 == folder.end(),
           "'{}' leads outside the model's folder, by a symbolic link", location);
    expect(fs::is_regular_file(place), "'{}' is not an ordinary file", location);
    return place;
  } catch (const fs::filesystem_error& error) {
    fail(ErrorCode::io, "cannot open its data, '{}': {}", location, error.code().message());
  }
}

SharedBytes ExternalFiles::read(const Entries& entries) {
  const auto location = entries.find("location");
  expect(location != entries.end(), "its data is external, but has no location");
  const std::string path = resolve(location->second);
  SharedBytes& file = mapped_[path];
  if (!file) {
    file = map_file(path);
    total_bytes_ += file.size();
  }
  const size_t offset = byte_count(entries, "offset", 0);
  const size_t rest = file.size() - std::min(offset, file.size());
  const size_t length = byte_count(entries, "length", rest);
  expect(offset <= file.size() && length <= rest,
         "its {} bytes from offset {} lie beyond the {} of '{}'", length, offset, file.size(),
         location->second);
  named_bytes_ += length;
  expect_supported(named_bytes_ <= kFreelySharedBytes + kMaxSharing * total_bytes_,
                   "the tensors name their external data over {} times, which is the limit; let "
                   "nodes share one initializer",
                   kMaxSharing);
  return file.slice(offset, length);
}

}  // namespace plait::onnx
