// Which card the user means, and what it can do.
#pragma once

#include "backends/gpu/device.h"

namespace plait::cuda {

struct Card {
  int ordinal = 0;
  int architecture = 0;    // the compute capability times ten
  int driver_version = 0;  // of CUDA, such as 12040 for 12.4
  gpu::Capabilities capabilities;
};

// `choice` is a number, or empty for the first. Throws if there is no such card, or it is too old.
Card choose_card(const std::string& choice);

// All that follows from the architecture and the driver.
gpu::Capabilities capabilities_of(int architecture, int driver_version);

}  // namespace plait::cuda
