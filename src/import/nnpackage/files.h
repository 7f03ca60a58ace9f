// The files of a package, wherever they are kept. Nothing outside the package can be reached.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/memory.h"

namespace plait::nnpackage {

inline constexpr std::string_view kManifestPath = "metadata/MANIFEST";

class Files {
 public:
  virtual ~Files() = default;

  // Nothing if there is no such file. `path` comes from `path_within`. As on the systems where many
  // packages are made, a name that is not found is also tried in any letter case.
  virtual std::optional<SharedBytes> read(const std::string& path) = 0;
};

// Null unless `path` is a folder.
std::unique_ptr<Files> open_folder(const std::string& path);

// The path from the package's root of what is `written` relative to its `folder`, with forward
// slashes and without `.` or `..`. Throws if it leads outside.
std::string path_within(std::string_view written, std::string_view folder = {});

// The position of `wanted` or, failing that, of it in another letter case. Throws if two fit.
std::optional<size_t> find_name(const std::vector<std::string>& names, std::string_view wanted);

}  // namespace plait::nnpackage
