// NumPy's .npz files: zip archives of .npy files.
#pragma once

#include "import/zip_archive.h"
#include "input/assignment.h"

namespace plait::cli {

class Npz {
 public:
  // Null for any other file, and for a zip archive of other things. Throws for a damaged archive.
  static std::optional<Npz> open(const InputFile& file);

  const std::string& path() const { return path_; }
  // Of the arrays.
  const std::vector<std::string>& names() const { return names_; }
  // Whether there is only one, or they were saved without names.
  bool has_order() const;
  InputFile read(size_t array) const;

 private:
  std::string path_;
  std::unique_ptr<ZipArchive> archive_;
  std::vector<std::string> names_;
};

}  // namespace plait::cli
