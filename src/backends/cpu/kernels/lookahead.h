// Brings the weights that come next into the cache, a little with each step of a product, so that
// they are there when the present ones are done. Otherwise their first tile would wait for them
// all.
#pragma once

#include "backends/cpu/kernels/simd.h"

namespace plait::cpu {
namespace {

class Lookahead {
 public:
  // Each fetch moves on by so many bytes, but never by more than a line.
  Lookahead(const void* next, int64_t bytes)
      : next_(reinterpret_cast<uintptr_t>(next)), step_(lesser(64, bytes)) {}

  // For what follows an ordinary panel.
  Lookahead(const ProductArgs& args, int row_bytes, int tile_pixels, int step_words)
      : Lookahead(
            static_cast<const std::byte*>(args.panel) + args.segments * args.words * row_bytes,
            1 + static_cast<uint32_t>(step_words * row_bytes * tile_pixels) /
                    static_cast<uint32_t>(args.pixels)) {}

  PLAIT_INLINE void fetch() {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(next_), 0, 2);
    next_ += step_;
  }

 private:
  uintptr_t next_;  // may lie outside any array
  uintptr_t step_;
};

}  // namespace
}  // namespace plait::cpu
