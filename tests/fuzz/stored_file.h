// A cache folder with one file, which the product writes and a target then damages.
#pragma once

#include <filesystem>

#include "base/disk_cache.h"
#include "base/file.h"
#include "fuzz/targets.h"
#include "support/folder.h"

namespace plait::fuzz {

class StoredFile {
 public:
  explicit StoredFile(void (*write)(const DiskCache&)) : disk_(folder_.path()) {
    write(disk_);
    const std::filesystem::directory_iterator first(folder_.path());
    insist(first != end(first), "a file was stored");
    path_ = first->path();
    original_ = map_file(path_).text();
  }

  const std::string& path() const { return path_; }

  // The input's first byte says how much of the original stays, which gets past headers and
  // checksums. The other bytes follow that.
  const DiskCache& damaged_by(std::string_view input) const {
    const size_t kept = static_cast<uint8_t>(input.front());
    std::filesystem::remove(path_);  // some file systems flush a file that is overwritten
    write_file(path_, original_.substr(0, kept).append(input.substr(1)));
    return disk_;
  }

 private:
  test::TemporaryFolder folder_;
  DiskCache disk_;
  std::string path_;
  std::string original_;
};

// These do nothing in a build without the opencl back end.
void read_opencl_methods(std::string_view input);
void read_opencl_program(std::string_view input);

}  // namespace plait::fuzz
