// An empty folder that is removed with all that it then holds.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>

#include "base/error.h"

namespace plait::test {

class TemporaryFolder {
 public:
  TemporaryFolder() {
    if (mkdtemp(path_.data()) == nullptr) fail(ErrorCode::io, "cannot make {}", path_);
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_ = testing::TempDir() + "plait-XXXXXX";
};

}  // namespace plait::test
