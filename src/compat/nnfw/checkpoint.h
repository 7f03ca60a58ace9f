// onert's checkpoint file. It has no names or shapes: see checkpoint_order.h for which tensor is
// which.
#pragma once

#include <string>
#include <vector>

#include "base/memory.h"

namespace plait::nnfw {

struct Checkpoint {
  using Block = std::vector<SharedBytes>;

  Block constants;
  // Adam's two, or none. Each has an entry for each constant, which is empty unless that learns.
  std::vector<Block> moments;
  uint32_t steps = 0;

  // Throws if the file is damaged. The tensors point into it.
  static Checkpoint parse(const SharedBytes& file);
  std::string serialized() const;
};

}  // namespace plait::nnfw
