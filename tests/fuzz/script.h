// A fuzzer's input, read as a row of choices. After its end, each choice is the first one.
#pragma once

#include <string_view>
#include <vector>

#include "fuzz/dice.h"

namespace plait::fuzz {

class Script {
 public:
  explicit Script(std::string_view bytes) : bytes_(bytes) {}

  bool is_over() const { return bytes_.empty(); }

  uint8_t byte() {
    if (is_over()) return 0;
    const char first = bytes_.front();
    bytes_.remove_prefix(1);
    return first;
  }
  uint32_t below(size_t count) { return byte() % count; }
  bool rarely() { return byte() >= kRare; }

  // Mostly from 0 to `count` - 1, and rarely a negative one or one at an edge.
  int32_t integer(size_t count) {
    const uint8_t choice = byte();
    if (choice < kRare) return static_cast<int32_t>(choice % count);
    if (choice % 2 == 0) return -1 - static_cast<int32_t>(below(5));
    return static_cast<int32_t>(kEdgeIntegers[below(kEdgeIntegers.size())]);
  }
  std::vector<uint32_t> integers(size_t length, size_t count) {
    std::vector<uint32_t> values(length);
    for (uint32_t& value : values) value = integer(count);
    return values;
  }
  float real() { return kEdgeReals[below(rarely() ? kEdgeReals.size() : 2)]; }

  // Null if there are none. The newest is the first choice.
  template <class Object>
  Object* pick(const std::vector<Object*>& objects) {
    return objects.empty() ? nullptr : objects.rbegin()[below(objects.size())];
  }

 private:
  static constexpr uint8_t kRare = 224;

  std::string_view bytes_;
};

}  // namespace plait::fuzz
