#include "import/nnpackage/files.h"

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "graph/node.h"

namespace plait::nnpackage {
namespace {

namespace fs = std::filesystem;

class Folder final : public Files {
 public:
  explicit Folder(fs::path root) : root_(std::move(root)) {}

  std::optional<SharedBytes> read(const std::string& path) override {
    try {
      fs::path place = root_;
      for (const fs::path& name : fs::path(path)) {
        const std::optional<fs::path> entry = find_entry(place, name);
        if (!entry) return std::nullopt;
        place = fs::weakly_canonical(*entry);
        expect(contains(place), "'{}' leads outside the package, by a symbolic link", path);
      }
      expect(fs::is_regular_file(place), "'{}' is not an ordinary file", path);
      return map_file(place);
    } catch (const fs::filesystem_error& error) {
      fail(ErrorCode::io, "cannot open '{}': {}", path, error.code().message());
    }
  }

 private:
  static std::optional<fs::path> find_entry(const fs::path& folder, const fs::path& name) {
    if (fs::exists(folder / name)) return folder / name;
    if (!fs::is_directory(folder)) return std::nullopt;
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder)) {
      names.push_back(entry.path().filename());
    }
    const std::optional<size_t> found = find_name(names, name.native());
    return found ? std::optional(folder / names[*found]) : std::nullopt;
  }

  bool contains(const fs::path& place) const {
    return std::mismatch(root_.begin(), root_.end(), place.begin(), place.end()).first ==
           root_.end();
  }

  fs::path root_;  // free of symbolic links
};

}  // namespace

std::unique_ptr<Files> open_folder(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return nullptr;
  fs::path root = fs::canonical(path, error);
  if (error) return nullptr;
  return std::make_unique<Folder>(std::move(root));
}

std::string path_within(std::string_view written, std::string_view folder) {
  expect(written.find('\0') == std::string_view::npos, "a path holds a null character");
  std::string slashed(written);
  std::ranges::replace(slashed, '\\', '/');
  std::string path = (fs::path(folder) / slashed).lexically_normal();
  const bool is_absolute = slashed.starts_with('/') || slashed.find(":/") == 1;
  expect(!is_absolute && path != ".." && !path.starts_with("../"), "'{}' leads outside the package",
         written);
  return path;
}

std::optional<size_t> find_name(const std::vector<std::string>& names, std::string_view wanted) {
  const bool is_exact = std::ranges::count(names, wanted) > 0;
  const std::string upper = in_upper_case(wanted);
  std::optional<size_t> found;
  for (size_t i = 0; i < names.size(); ++i) {
    if (is_exact ? names[i] != wanted : in_upper_case(names[i]) != upper) continue;
    expect(!found, "'{}' is there more than once", wanted);
    found = i;
  }
  return found;
}

}  // namespace plait::nnpackage
