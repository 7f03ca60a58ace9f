// A folder of files that save time but are never needed, so no trouble with it is an error.
//
// A file appears whole or not at all, whoever else writes it and whenever the process dies.
// What it holds, and whether that is still sound, is the reader's business.
#pragma once

#include <optional>
#include <string>

#include "base/function_ref.h"
#include "base/memory.h"

namespace plait {

class DiskCache {
 public:
  // With no folder, nothing is kept.
  explicit DiskCache(std::string folder = "") : folder_(std::move(folder)) {}

  // $XDG_CACHE_HOME/plait or ~/.cache/plait; empty if neither variable is set.
  static std::string default_folder();

  const std::string& folder() const { return folder_; }
  std::optional<std::string> read(const std::string& name) const;
  // For code: nothing if another user could have written the file.
  std::optional<std::string> read_private(const std::string& name) const;
  // Both return whether the file was written.
  bool write(const std::string& name, std::string_view content) const;
  // Replaces a file with `revise(its content)`, which is empty if there is no file. No other update
  // comes in between, so two processes lose nothing of each other's.
  bool update(const std::string& name, FunctionRef<std::string(const std::string&)> revise) const;

  // For large files that only this user may read or write. They are not forced to the disk, so a
  // loss of power can damage them. Mapping one counts as using it.
  SharedBytes map_private(const std::string& name) const;
  bool write_private(const std::string& name, std::span<const std::string_view> pieces) const;
  // Removes the least recently used of the files that are named by 16 hexadecimal digits and this
  // ending, until the rest are within both limits.
  void trim(std::string_view ending, size_t most_bytes, size_t most_files) const;

 private:
  std::string folder_;
};

}  // namespace plait
