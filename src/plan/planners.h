// Static memory planners: they give each block an offset in one arena, such that blocks which are
// needed at the same time do not overlap. They know nothing of tensors or steps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace plait {

enum class Planner : uint8_t {
  bump,           // one after another, with no reuse: for hunting memory faults
  first_fit,      // in the order given, each in the lowest gap that holds it
  largest_first,  // the same, from the largest down, and then refined
};

struct Block {
  size_t size;
  std::vector<uint32_t> conflicts;  // the blocks that it may not overlap; symmetric
};

struct ArenaLayout {
  std::vector<size_t> offsets;
  size_t size = 0;
};

// `blocks` are in the order in which they are first needed.
ArenaLayout lay_out(const std::vector<Block>& blocks, Planner planner, size_t alignment);

}  // namespace plait
