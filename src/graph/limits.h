// How large a model may be, whatever its format. shape.h has the limits on one tensor.
#pragma once

#include "graph/node.h"

namespace plait {

// In all of a model's graphs. An importer may spell one operator as several operations.
inline constexpr size_t kMaxOperations = 1'000'000;

inline void check_operation_count(size_t count) {
  expect_supported(count <= kMaxOperations,
                   "the model passes the limit of {} operations; split it, or use a loop for what "
                   "it repeats",
                   kMaxOperations);
}

}  // namespace plait
