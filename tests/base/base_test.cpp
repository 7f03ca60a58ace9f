#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>

#include "base/arithmetic.h"
#include "base/budget.h"
#include "base/cores.h"
#include "base/file.h"
#include "base/half.h"
#include "support/errors.h"
#include "support/folder.h"

namespace plait::test {
namespace {

Half half_of(uint32_t bits) { return std::bit_cast<Half>(static_cast<uint16_t>(bits)); }
uint32_t bits_of(float value) { return std::bit_cast<uint16_t>(Half(value)); }

// IEEE 754's definition, with 65536 in the place of infinity.
float magnitude_of_half(int bits) {
  const int exponent = bits >> 10;
  const int significand = (bits & 0x3ff) + (exponent > 0 ? 0x400 : 0);
  return std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - 25);
}

TEST(Half, WidensAndNarrowsEveryValue) {
  for (int bits = 0; bits < 0x10000; ++bits) {
    const float value = half_of(bits);
    const int magnitude = bits & 0x7fff;
    ASSERT_EQ(std::signbit(value), bits >= 0x8000);
    if (magnitude > 0x7c00) {
      ASSERT_TRUE(std::isnan(value) && std::isnan(float{Half(value)})) << bits;
      continue;
    }
    ASSERT_EQ(std::abs(value), magnitude == 0x7c00 ? INFINITY : magnitude_of_half(magnitude));
    ASSERT_EQ(bits_of(value), bits);
  }
}

TEST(Half, RoundsToTheNearestAndTiesToEven) {
  for (int below = 0; below < 0x7c00; ++below) {
    const float middle = (magnitude_of_half(below) + magnitude_of_half(below + 1)) / 2;
    ASSERT_EQ(bits_of(std::nextafter(middle, 0.0F)), below);
    ASSERT_EQ(bits_of(middle), below + below % 2);
    ASSERT_EQ(bits_of(std::nextafter(middle, INFINITY)), below + 1);
  }
}

TEST(Arithmetic, RoundsUpAndReportsOverflow) {
  EXPECT_EQ(divide_up(9, 4), 3);
  EXPECT_EQ(round_up(8, 4), 8);
  EXPECT_EQ(checked_multiply(46340, 46340), 2147395600);
  EXPECT_ERROR(checked_multiply(46341, 46341), "overflows");
  EXPECT_ERROR(checked_add(INT32_MAX, 1), "overflows");
}

class InFolder : public testing::Test {
 protected:
  std::string put(const std::string& name, std::string_view content) const {
    const std::filesystem::path path = root + name;
    std::filesystem::create_directories(path.parent_path());
    write_file(path, content);
    return path;
  }

  test::TemporaryFolder folder;
  std::string root = folder.path();
};

using Files = InFolder;

TEST_F(Files, ASliceKeepsItsMappingAlive) {
  const SharedBytes tail = map_file(put("/a", "warp and weft")).slice(9, 4);
  EXPECT_EQ(std::string_view(reinterpret_cast<const char*>(tail.data()), tail.size()), "weft");
}

TEST_F(Files, ReleasingPagesLosesNoBytes) {
  const std::string text(1 << 20, 'w');
  for (const SharedBytes& bytes :
       {map_file(put("/a", text)), SharedBytes::copy_of(text.data(), text.size())}) {
    EXPECT_TRUE(bytes.text() == text);
    bytes.slice(100, text.size() - 200).release_pages();
    EXPECT_TRUE(bytes.text() == text);
  }
}

TEST_F(Files, WritingReplacesTheContent) {
  put("/a", "something");
  EXPECT_EQ(map_file(put("/a", "")).size(), 0);
}

TEST_F(Files, ErrorsNameThePathAndTheCause) {
  EXPECT_ERROR(map_file(root + "/absent"), root + "/absent': No such file");
  EXPECT_ERROR(map_file(root), "is a folder");
  EXPECT_ERROR(write_file(root + "/absent/a", ""), "cannot write");
}

using Cgroup = InFolder;

TEST_F(Cgroup, NoQuotaGivesNothing) {
  EXPECT_EQ(cgroup_cores(root), std::nullopt);
  put("/proc/self/cgroup", "0::/\n");
  put("/sys/fs/cgroup/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_cores(root), std::nullopt);
}

TEST_F(Cgroup, Version2TakesTheTightestAncestorRoundedUp) {
  put("/proc/self/cgroup", "0::/outer/inner\n");
  put("/sys/fs/cgroup/cpu.max", "800000 100000\n");
  put("/sys/fs/cgroup/outer/cpu.max", "250000 100000\n");
  put("/sys/fs/cgroup/outer/inner/cpu.max", "400000 100000\n");
  EXPECT_EQ(cgroup_cores(root), 3);
}

TEST_F(Cgroup, Version1ReadsTheCpuControllerAlone) {
  put("/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/job\n");
  for (const auto& [group, quota] : {std::pair{"", "-1"}, {"/job", "200000"}, {"/other", "1000"}}) {
    put(format("/sys/fs/cgroup/cpu{}/cpu.cfs_quota_us", group), quota);
    put(format("/sys/fs/cgroup/cpu{}/cpu.cfs_period_us", group), "100000");
  }
  EXPECT_EQ(cgroup_cores(root), 2);
}

TEST_F(Cgroup, BoundsTheMachinesMemory) {
  EXPECT_GT(machine_memory(root), 8192);
  put("/proc/self/cgroup", "0::/job\n");
  put("/sys/fs/cgroup/job/memory.max", "max\n");
  put("/sys/fs/cgroup/memory.max", "8192\n");
  EXPECT_EQ(machine_memory(root), 8192);
  put("/proc/self/cgroup", "3:memory:/job\n");
  put("/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "4096\n");
  EXPECT_EQ(machine_memory(root), 4096);
}

struct BigCores : InFolder {
  Cores among(const std::vector<int>& capacities) {
    Cores all;
    for (const int capacity : capacities) {
      put(format("/sys/devices/system/cpu/cpu{}/cpu_capacity", all.size()),
          format("{}\n", capacity));
      all.push_back(static_cast<int>(all.size()));
    }
    return big_cores(all, root);
  }
};

TEST_F(BigCores, AreAllButTheSlowestClass) {
  EXPECT_EQ(among({381, 381, 381, 381, 1024, 1024}), (Cores{4, 5}));
  EXPECT_EQ(among({325, 325, 870, 870, 1024}), (Cores{2, 3, 4}));
  EXPECT_EQ(big_cores({0, 1}, root), (Cores{0, 1})) << "only little ones are allowed";
  EXPECT_EQ(among({718, 718, 997, 731, 731, 1017, 1024}), (Cores{2, 5, 6}))
      << "two little clusters";
}

TEST_F(BigCores, AreAllIfTheyAreAlikeOrUnrated) {
  EXPECT_EQ(big_cores({0, 1}, root), (Cores{0, 1}));
  EXPECT_EQ(among({1024, 1024}), (Cores{0, 1}));
  EXPECT_EQ(among({890, 890, 1024}), (Cores{0, 1, 2}));
}

TEST(ACoreList, NamesAllowedCores) {
  const int first = allowed_cores().front();
  EXPECT_EQ(parse_cores(format("{0}-{0}, {0}", first)), Cores{first});
  EXPECT_EQ(default_threads({first}), 1);
  for (const char* list :
       {"", ",", "-1", "1-", "3-2", "0-1-2", "big", "100000", "0-9223372036854775807"}) {
    EXPECT_THROW(parse_cores(list), Error) << list;
  }
}

}  // namespace
}  // namespace plait::test
