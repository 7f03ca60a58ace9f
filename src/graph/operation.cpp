#include "graph/operation.h"

namespace plait {

Attributes::Attributes() = default;
Attributes::Attributes(const Attributes& other) = default;
Attributes::Attributes(Attributes&& other) noexcept = default;
Attributes& Attributes::operator=(const Attributes& other) = default;
Attributes& Attributes::operator=(Attributes&& other) noexcept = default;
Attributes::~Attributes() = default;

bool Operation::is_in_core() const {
  return std::visit(
      []<class Op>(const Op&) {
        return requires { Op::kInCore; };
      },
      attributes);
}

bool Operation::may_run_eagerly() const {
  return std::visit(
      []<class Op>(const Op&) {
        return requires { Op::kEager; };
      },
      attributes);
}

bool Operation::is_shape_operand(size_t input) const {
  const auto operands = []<class Op>(const Op&) -> uint32_t {
    if constexpr (requires { Op::kShapeOperands; }) return Op::kShapeOperands;
    return 0;
  };
  return input < 32 && (std::visit(operands, attributes) >> input & 1) != 0 &&
         inputs[input] != kAbsent;
}

Activation* Operation::activation() {
  const auto find = [](auto& op) -> Activation* {
    if constexpr (requires { op.activation; }) return &op.activation;
    return nullptr;
  };
  return std::visit(find, attributes);
}

Activation Operation::applied_activation() const {
  const auto read = [](const auto& op) -> Activation {
    if constexpr (requires { op.activation; }) return op.activation;
    return {};
  };
  return std::visit(read, attributes);
}

std::string to_string(const Origin& origin) {
  const std::string where = origin.subgraph != 0 ? format(", in subgraph {}", origin.subgraph) : "";
  return format("operator {} ({}{})", origin.index, origin.name, where);
}

std::string to_string(const Operation& operation) {
  if (!operation.origins.empty()) return to_string(operation.origins.front());
  return std::visit([](const auto& op) { return op.kName; }, operation.attributes);
}

}  // namespace plait
