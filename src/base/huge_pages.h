// Memory that is about to be written from end to end, such as an arena.
//
// Its page faults are much of a first run, and one for a huge page costs as much as fifty for small
// ones. So it starts on a huge page, and its last part gets one too if it nearly fills that.
#pragma once

#include <algorithm>

#include "base/memory.h"

namespace plait {

class PagedBytes {
 public:
  explicit PagedBytes(size_t size);

  std::byte* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }
  // The part that is not on huge pages.
  std::span<std::byte> tail() const { return bytes_.subspan(std::min(huge_bytes_, size())); }

 private:
  AlignedBytes room_;
  std::span<std::byte> bytes_;
  size_t huge_bytes_;
};

// Takes all its page faults in one call, which is cheaper by a third.
void populate(std::span<std::byte> bytes);

}  // namespace plait
