// Every finding, through the target that found it.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "fuzz/targets.h"

namespace plait::fuzz {
namespace {

namespace fs = std::filesystem;

TEST(Findings, StayFixed) {
  for (const fs::path& folder : fs::directory_iterator(PLAIT_FINDINGS)) {
    const auto target = std::ranges::find(targets(), folder.filename().string(), &Target::name);
    ASSERT_NE(target, targets().end()) << folder;
    for (const fs::path& finding : fs::directory_iterator(folder)) {
      std::cerr << finding << '\n';  // in case it ends the process
      EXPECT_NO_THROW(target->run(map_file(finding).text())) << finding;
    }
  }
}

// Some targets first check that they can read what the product has just written.
TEST(Targets, TakeAFewBytes) {
  for (const Target& target : targets()) {
    for (char first = 0; first < 8; ++first) {
      EXPECT_NO_THROW(target.run(std::string{first, '\xff'})) << target.name;
    }
  }
}

}  // namespace
}  // namespace plait::fuzz
