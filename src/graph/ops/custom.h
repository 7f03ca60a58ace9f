// An operator whose kernel, and shape rule, the user supplies: see graph/custom_ops.h.
#pragma once

#include "graph/node.h"
#include "plait/custom_op.h"

namespace plait {

// Only the member that `kind` names has values.
struct CustomAttribute {
  std::string name;
  plait_attribute_kind kind = PLAIT_ATTRIBUTE_INTEGERS;
  bool is_list = false;
  std::vector<int64_t> integers;
  std::vector<float> floats;
  std::vector<std::string> texts;
  Tensor tensor;
};

struct Custom {
  static constexpr const char* kName = "CUSTOM";

  // What an output's shape is if the kernel does not set it.
  enum class Default : uint8_t { declared, first_input, none };

  std::string name;
  SharedBytes options;
  std::shared_ptr<const std::vector<CustomAttribute>> attributes;
  std::vector<Default> defaults;  // for each output; none at all means `declared`

  static void validate(const Node& node) { expect(node.output_count() > 0, "has no output"); }
};

using CustomOps = OpList<Custom>;

}  // namespace plait
