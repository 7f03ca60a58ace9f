#include "import/onnx/external.h"

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "graph/node.h"

namespace plait::onnx {
namespace {

namespace fs = std::filesystem;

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

[[noreturn]] void refuse_foreign(std::string_view location, std::string_view reason) {
  fail(ErrorCode::invalid_model,
       "'{}' may not be the model's own data: {}. If you trust the model, allow its whole folder "
       "with --external-data folder (in Python, external_data='folder'; in C, "
       "PLAIT_EXTERNAL_DATA_FOLDER)",
       location, reason);
}

bool is_hidden(const fs::path& relative) {
  return std::ranges::any_of(
      relative, [](const fs::path& part) { return part.native().starts_with('.') && part != "."; });
}

// The folder that a link points into, though the entry there may be a link again.
fs::path folder_linked_from(const fs::path& path) {
  const fs::path entry = fs::is_symlink(path) ? path.parent_path() / fs::read_symlink(path) : path;
  return fs::canonical(entry.parent_path());
}

// Hugging Face's cache keeps a repository's files as links into one folder of blobs. Each of those
// may lead on into a store that all repositories share.
bool is_blob_beside(const fs::path& model, const fs::path& link, const fs::path& target) {
  if (target.parent_path() == fs::canonical(model).parent_path()) return true;
  const fs::path blobs = folder_linked_from(model);
  if (folder_linked_from(link) != blobs) return false;
  const fs::path store = target.parent_path().parent_path();
  return target.parent_path() == blobs || (store == fs::weakly_canonical(blobs / "../../blobs") &&
                                           fs::exists(store / ".huggingface-shared-blobs"));
}

bool is_named_after(const fs::path& model, const fs::path& file) {
  const std::string name = file.filename();
  return name.starts_with(model.stem().native()) ||
         name.starts_with(fs::canonical(model).stem().native());
}

struct Whereabouts {
  fs::path path;  // free of symbolic links
  bool is_hidden;
  bool is_named_after_model;
};

// A link lends its target neither its name nor its visibility. Only a blob has no name of its own.
Whereabouts locate(const fs::path& model, const fs::path& relative) {
  const fs::path folder = fs::canonical(model.parent_path());
  const fs::path target = fs::canonical(folder / relative);
  const bool is_inside = std::ranges::mismatch(folder, target).in1 == folder.end();
  expect(is_inside || is_blob_beside(model, folder / relative, target),
         "'{}' leads outside the model's folder, by a symbolic link", relative.native());
  expect(fs::is_regular_file(target), "'{}' is not an ordinary file", relative.native());
  const fs::path reached = is_inside ? target.lexically_relative(folder) : target.filename();
  const bool is_blob = !is_inside && folder_linked_from(model).filename() == "blobs";
  return {target, is_hidden(relative) || is_hidden(reached),
          is_named_after(model, relative) && (is_blob || is_named_after(model, target))};
}

Whereabouts resolve_location(const std::optional<std::string>& model, std::string_view location) {
  if (!model) {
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
    return locate(fs::absolute(*model), relative);
  } catch (const fs::filesystem_error& error) {
    fail(ErrorCode::io, "cannot open its data, '{}': {}", location, error.code().message());
  }
}

// Writers put zeros before a tensor to align it, to 64 KiB at most.
bool is_covered(std::string_view file, std::vector<std::pair<size_t, size_t>>& ranges) {
  constexpr size_t kLargestAlignment = 64 << 10;
  std::ranges::sort(ranges);
  size_t covered = 0;
  for (const auto& [start, end] : ranges) {
    const std::string_view gap = file.substr(covered, start - std::min(start, covered));
    if (gap.size() >= kLargestAlignment || gap.find_first_not_of('\0') != gap.npos) return false;
    covered = std::max(covered, end);
  }
  return covered == file.size();
}

}  // namespace

ExternalFiles::File& ExternalFiles::open(std::string_view location) {
  const Whereabouts found = resolve_location(model_path_, location);
  const bool must_be_own = allowed_ == ExternalData::own;
  if (must_be_own && found.is_hidden) refuse_foreign(location, "it is hidden");
  File& file = by_path_[found.path];
  if (!file.bytes) {
    file.bytes = map_file(found.path);
    total_bytes_ += file.bytes.size();
  }
  if (must_be_own && !found.is_named_after_model) file.foreign_location = location;
  by_location_.emplace(location, file.bytes);
  return file;
}

void ExternalFiles::check_coverage() {
  for (auto& [path, file] : by_path_) {
    if (file.foreign_location.empty() || is_covered(file.bytes.text(), file.ranges)) continue;
    refuse_foreign(
        file.foreign_location,
        "its name does not begin with the model's, and the tensors do not fill it, as when "
        "onnx.save has appended to an older file");
  }
}

SharedBytes ExternalFiles::read(const Entries& entries, size_t tensor_bytes) {
  const auto location = entries.find("location");
  expect(location != entries.end(), "its data is external, but has no location");
  File& file = open(location->second);
  const size_t offset = byte_count(entries, "offset", 0);
  const size_t length = byte_count(entries, "length", tensor_bytes);
  // The message keeps the file's size to itself, since a model that knew it could fill the file.
  expect(offset <= file.bytes.size() && length <= file.bytes.size() - offset,
         "its {} bytes from offset {} lie beyond the end of '{}'", length, offset,
         location->second);
  file.ranges.emplace_back(offset, offset + length);
  named_bytes_ += length;
  expect_supported(named_bytes_ <= kFreelySharedBytes + kMaxSharing * total_bytes_,
                   "the tensors name their external data over {} times, which is the limit; let "
                   "nodes share one initializer",
                   kMaxSharing);
  return file.bytes.slice(offset, length);
}

}  // namespace plait::onnx
