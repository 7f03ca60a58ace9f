// The linker sends the core's calls on files through here.
#pragma once

#include <string>
#include <vector>

#include "support/fault.h"

namespace plait::test {

struct SystemCalls {
  // A call that it strikes fails as on a read-only, full or broken disk. A write gets half-way.
  Fault fault;
  // The process is killed there instead.
  bool kills = false;
  // If set, the name of each call is added.
  std::vector<std::string>* log = nullptr;
};

SystemCalls& system_calls();

}  // namespace plait::test
