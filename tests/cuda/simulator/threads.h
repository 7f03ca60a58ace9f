// Runs a launch, one cluster at a time, with a fiber for each of its threads. A thread goes on
// until it must wait, so a missing barrier shows as a wrong result.
#pragma once

#include "device/machine.h"

namespace simulated {

struct Grid {
  unsigned blocks;
  unsigned threads;
  unsigned pool_bytes;
  bool must_wait;  // for the launches before it, in every block
};

// False if it hangs, writes past its pool, or fails to wait.
bool run_launch(const Entry& entry, const Grid& grid, void** arguments);

}  // namespace simulated
