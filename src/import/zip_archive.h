// A zip archive, which minizip reads in memory. Nothing is ever unpacked to disk.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/memory.h"

namespace plait {

class ZipArchive {
 public:
  // How many times its size an archive may unpack to. Weights shrink far less than zeros do.
  static constexpr size_t kGrowthOfWeights = 100;
  static constexpr size_t kGrowthOfZeros = 1100;

  // Other data may come before the archive. Null if `bytes` do not end as one. Throws if its
  // directory is damaged.
  static std::unique_ptr<ZipArchive> find(SharedBytes bytes, size_t most_growth = kGrowthOfWeights);
  // The same, but throws where that gives null, or finds no entry.
  static std::unique_ptr<ZipArchive> open(SharedBytes bytes, size_t most_growth = kGrowthOfWeights);

  virtual ~ZipArchive() = default;

  // Of the entries, as they are written.
  virtual const std::vector<std::string>& names() const = 0;
  // The result is aligned, and its checksum verified. Throws once all that has been read is more
  // than an honest archive of this size holds.
  virtual SharedBytes read(size_t entry) = 0;
};

}  // namespace plait
