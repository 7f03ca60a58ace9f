// Which back end runs each operation, and why.
#pragma once

#include "backends/backend.h"

namespace plait {

struct Choice {
  BackendId backend;
  std::string reason;
  bool is_fixed = false;  // it is no step of a Plan, so no scheduler has a say
};

using Placement = IdVector<OperationId, Choice>;

enum class Executor : uint8_t {
  linear,    // the steps in one fixed order
  dataflow,  // whichever ready step is most urgent, on one thread
  parallel,  // the same, with a thread for each back end
};

std::string to_string(Executor executor);

// The back ends at a scheduler's disposal.
struct Lineup {
  // Those that the user listed, in order; the fallbacks; and any that only a rule names.
  Backends all;
  size_t listed = 0;
  // The two fallbacks.
  BackendId host{};       // stands for the core in what that does itself
  BackendId universal{};  // refuses nothing, and can run an operation eagerly

  std::optional<BackendId> find(std::string_view name) const;
  std::string name(BackendId id) const { return all[id]->info().name; }
};

}  // namespace plait
