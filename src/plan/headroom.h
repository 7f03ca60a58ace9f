// How much room something gets that is expected to grow.
#pragma once

#include <algorithm>
#include <cstddef>

namespace plait {

// A factor, so that growing by a token at a time seldom moves it. A small one costs little, and so
// gets a large factor.
inline size_t with_headroom(size_t bytes) {
  constexpr size_t kSmall = 4096;
  return bytes + std::max(bytes / 8, 15 * std::min(bytes, kSmall));
}

}  // namespace plait
