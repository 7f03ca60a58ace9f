#include "base/disk_cache.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/folder.h"

namespace plait::test {
namespace {

class CachedCode : public testing::Test {
 protected:
  CachedCode() { cache_.write("program", "code"); }

  bool is_trusted_with(mode_t folder_mode, mode_t file_mode) const {
    chmod(folder_.path().c_str(), folder_mode);
    chmod(file_.c_str(), file_mode);
    return cache_.read_private("program") == "code";
  }

  TemporaryFolder folder_;
  std::string file_ = folder_.path() + "/program";
  DiskCache cache_{folder_.path()};
};

TEST_F(CachedCode, IsTrustedOnlyIfNoOneElseCanWriteIt) {
  EXPECT_TRUE(is_trusted_with(0700, 0666));
  EXPECT_TRUE(is_trusted_with(0755, 0644));
  EXPECT_FALSE(is_trusted_with(0755, 0664));
  EXPECT_FALSE(is_trusted_with(0770, 0600));
  EXPECT_FALSE(is_trusted_with(01777, 0600));
  EXPECT_EQ(cache_.read("program"), "code");
  EXPECT_EQ(DiskCache().read_private("program"), std::nullopt);
}

TEST_F(CachedCode, IsNotTrustedThroughALink) {
  ASSERT_EQ(symlink("program", (file_ + "-link").c_str()), 0);
  EXPECT_EQ(cache_.read_private("program-link"), std::nullopt);
}

TEST_F(CachedCode, IsNotTrustedIfAnotherUserOwnsTheFileOrTheFolder) {
  for (const std::string& path : {file_, folder_.path()}) {
    if (chown(path.c_str(), geteuid() + 1, -1) != 0) GTEST_SKIP() << "only root gives files away";
    EXPECT_FALSE(is_trusted_with(0700, 0600));
    ASSERT_EQ(chown(path.c_str(), geteuid(), -1), 0);
  }
}

}  // namespace
}  // namespace plait::test
