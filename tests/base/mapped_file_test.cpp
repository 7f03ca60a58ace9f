#include "base/mapped_file.h"

#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "base/file.h"
#include "support/errors.h"
#include "support/folder.h"

namespace plait::test {
namespace {

class ChangingFile : public testing::Test {
 protected:
  ChangingFile() { write_file(path_, text_); }

  // In place, which write_file would not do.
  void overwrite(std::string_view content) const {
    EXPECT_TRUE(write_all(Descriptor(path_, O_WRONLY | O_TRUNC).number(), content));
  }

  // Those of this process that are open on the file.
  std::vector<int> descriptors() const {
    std::vector<int> found;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
      std::error_code ignored;
      if (equivalent(entry, path_, ignored)) found.push_back(std::stoi(entry.path().filename()));
    }
    return found;
  }

  TemporaryFolder folder_;
  std::string path_ = folder_.path() + "/model";
  std::string text_ = std::string(1 << 20, 'w') + "eft";
};

TEST_F(ChangingFile, KeepsItsBytesWhenOverwrittenEvenIfPagesAreReleased) {
  const SharedBytes bytes = map_file(path_);
  bytes.release_pages();
  overwrite(std::string(text_.size(), 'x'));
  EXPECT_TRUE(bytes.text() == text_);
  bytes.release_pages();
  EXPECT_TRUE(bytes.text() == text_);
}

TEST_F(ChangingFile, KeepsItsBytesInEachMappingWhenTruncatedByAnotherName) {
  const SharedBytes first = map_file(path_);
  const SharedBytes second = map_file(path_);
  std::filesystem::create_hard_link(path_, path_ + "-link");
  std::filesystem::resize_file(path_ + "-link", 0);
  EXPECT_TRUE(first.text() == text_ && second.text() == text_);
}

TEST_F(ChangingFile, KeepsItsBytesFromAWriterThatCameFirst) {
  const Descriptor writer(path_, O_WRONLY);
  const SharedBytes bytes = map_file(path_);
  ASSERT_EQ(ftruncate(writer.number(), 0), 0);
  EXPECT_TRUE(bytes.text() == text_);
}

TEST_F(ChangingFile, AReaderNoticesNothing) {
  for (int round = 0; round < 20; ++round) {
    write_file(path_, text_);
    const SharedBytes bytes = map_file(path_);
    std::atomic<bool> is_written = false;
    std::thread writer([&] {
      overwrite("short");
      is_written = true;
    });
    do {
      EXPECT_TRUE(bytes.text() == text_);
      bytes.release_pages();
    } while (!is_written);
    writer.join();
  }
}

TEST_F(ChangingFile, HoldsNoDescriptorOnceDropped) {
  map_file(path_);
  EXPECT_TRUE(descriptors().empty());
}

TEST_F(ChangingFile, OutlivesTheClosingOfItsDescriptor) {
  auto file = map_file(path_).mapped_file();
  if (!file) GTEST_SKIP() << "this file system grants no leases";
  const int number = descriptors().at(0);
  const Descriptor log(folder_.path() + "/log", O_WRONLY | O_CREAT);
  ASSERT_EQ(dup2(log.number(), number), number);
  file->check();
  overwrite("short");
  EXPECT_EQ(file->bytes().back(), std::byte{'t'});
  file.reset();
  EXPECT_EQ(close(number), 0) << "the program's own file was left open";
}

// The system takes the lease from a process that has been stopped for too long.
TEST_F(ChangingFile, ALostLeaseIsAnError) {
  const auto file = map_file(path_).mapped_file();
  if (!file) GTEST_SKIP() << "this file system grants no leases";
  ASSERT_EQ(fcntl(descriptors().at(0), F_SETLEASE, F_UNLCK), 0);
  overwrite("short");
  EXPECT_ERROR(file->check(), "load the model again");
  EXPECT_EQ(file->bytes().back(), std::byte{0}) << "and no SIGBUS";
}

}  // namespace
}  // namespace plait::test
