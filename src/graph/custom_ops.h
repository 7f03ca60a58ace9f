// The kernels that a user registered for a model's custom operators, and how they are called.
#pragma once

#include <map>
#include <string>

#include "graph/ops/custom.h"
#include "plait/custom_op.h"

namespace plait {

class CustomRegistry {
 public:
  // Both throw, and change nothing, if an operator is incomplete or its name is taken.
  void add(const plait_custom_op& op);
  void load(const std::string& library);

  bool contains(const std::string& name) const { return ops_.contains(name); }
  const plait_custom_op& at(const std::string& name) const;

 private:
  std::map<std::string, plait_custom_op> ops_;
};

// An operation's operands as the C structs that its kernel reads.
class CustomCall {
 public:
  // The operation and the node's tensors outlive it.
  CustomCall(const CustomRegistry& registry, const Custom& op, const Node& node);
  CustomCall(const CustomCall&) = delete;
  CustomCall& operator=(const CustomCall&) = delete;

  std::vector<Shape> infer();

  void set_input(size_t i, void* data) { operands_[i].data = data; }
  void set_output(size_t i, void* data) { operands_[call_.input_count + i].data = data; }
  // Allocates nothing, unless the kernel fails.
  void run();

 private:
  struct Call : plait_custom_call {
    std::vector<Shape> shapes;
    const char* misuse = nullptr;
  };

  static void set_output_shape(const plait_custom_call* call, size_t index, const int64_t* dims,
                               size_t rank) noexcept;

  plait_custom_op kernel_;
  Call call_{};
  std::vector<plait_operand> operands_;  // the inputs, then the outputs
  std::vector<const plait_operand*> pointers_;
};

}  // namespace plait
