// The kernels that a user registered for a model's custom operators, and how they are called.
#pragma once

#include <list>
#include <map>
#include <set>
#include <string>

#include "graph/graph.h"
#include "plait/custom_op.h"

namespace plait {

class CustomRegistry {
 public:
  // Notes what a freshly imported model says of its operators.
  void take_declarations(const IdVector<GraphId, Graph>& graphs,
                         const std::vector<Origin>& operators);

  // Both throw, and change nothing, if an operator is incomplete, or if its name is taken by
  // another or by one of the model's built-in operators.
  void add(const plait_custom_op& op);
  void load(const std::string& library);

  bool contains(const std::string& name) const { return ops_.contains(name); }
  const plait_custom_op& at(const std::string& name) const;

  // Whether the output shapes that the file declares are meant for the node's input shapes.
  bool is_as_declared(const std::string& name, const Node& node) const;

 private:
  std::map<std::string, plait_custom_op> ops_;
  std::set<std::string> built_in_;
  std::map<std::string, std::set<std::string>> declared_shapes_;  // of each use of an operator
};

// An operation's operands as the C structs that its kernel reads.
class CustomCall {
 public:
  // The registry, the operation and the node's tensors outlive it.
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
    std::vector<std::optional<Shape>> shapes;  // those that the kernel has set
    const char* misuse = nullptr;
  };

  // An attribute, with the lists that it points to.
  struct Attribute : plait_attribute {
    explicit Attribute(const CustomAttribute& attribute);
    Attribute(const Attribute&) = delete;
    Attribute& operator=(const Attribute&) = delete;

    std::vector<const char*> starts;
    std::vector<size_t> lengths;
    plait_operand operand;
  };

  Shape default_shape(size_t output) const;
  static void set_output_shape(const plait_custom_call* call, size_t index, const int64_t* dims,
                               size_t rank) noexcept;

  const CustomRegistry& registry_;
  const Custom& op_;
  Node node_;
  plait_custom_op kernel_;
  Call call_{};
  std::vector<plait_operand> operands_;  // the inputs, then the outputs
  std::vector<const plait_operand*> pointers_;
  std::list<Attribute> attributes_;
  std::vector<const plait_attribute*> attribute_pointers_;
};

}  // namespace plait
