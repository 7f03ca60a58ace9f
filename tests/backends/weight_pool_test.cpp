#include "backends/cpu/packing/weight_pool.h"

#include <gtest/gtest.h>

#include <cstring>
#include <vector>

namespace plait::cpu {
namespace {

TEST(WeightPool, KeepsEachItemWhateverTheEstimate) {
  for (const size_t estimate : {size_t{0}, size_t{1000}, size_t{1} << 50}) {
    WeightPool pool(estimate);
    std::vector<SharedBytes> items;
    for (char letter = 'a'; letter <= 'z'; ++letter) {
      items.push_back(pool.add(letter, [&](std::byte* to) { std::memset(to, letter, letter); }));
    }
    for (const SharedBytes& item : items) {
      EXPECT_TRUE(is_aligned(item.data(), kAlignment));
      EXPECT_EQ(item.text(), std::string(item.size(), static_cast<char>(item.size())));
    }
  }
}

TEST(WeightPool, GivesBackTheMemoryOfAnItemWhoseNeighboursStay) {
  constexpr size_t kBytes = 200'000;
  WeightPool pool(3 * kBytes + 1000);
  std::vector<SharedBytes> items(3);
  for (SharedBytes& item : items) {
    item = pool.add(kBytes, [](std::byte* to) { std::memset(to, 'a', kBytes); });
  }
  const std::byte* middle = items[1].data() + kBytes / 2;
  items.erase(items.begin() + 1);
  EXPECT_EQ(*middle, std::byte{0}) << "a fresh page";
  for (const SharedBytes& item : items) EXPECT_EQ(item.text(), std::string(kBytes, 'a'));
}

TEST(WeightPool, HidesWhatTheHeapHeld) {
  constexpr size_t kBytes = 20'000;
  WeightPool(kBytes).add(kBytes, [](std::byte* to) { std::memset(to, 'a', kBytes); });
  EXPECT_EQ(WeightPool(kBytes).add(kBytes, [](std::byte*) {}).text(), std::string(kBytes, '\0'));
}

TEST(WeightPool, PutsItemsSideBySide) {
  WeightPool pool(1000);
  const SharedBytes first = pool.add(100, [](std::byte*) {});
  EXPECT_EQ(pool.add(100, [](std::byte*) {}).data(), first.data() + 2 * kAlignment);
}

}  // namespace
}  // namespace plait::cpu
