// An operator whose kernel, and shape rule, the user supplies: see graph/custom_ops.h.
#pragma once

#include "graph/node.h"

namespace plait {

struct Custom {
  static constexpr const char* kName = "CUSTOM";

  std::string name;
  SharedBytes options;

  static void validate(const Node& node) { expect(node.output_count() > 0, "has no output"); }
};

using CustomOps = OpList<Custom>;

}  // namespace plait
