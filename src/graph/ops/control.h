// Control flow and variables. The core runs these itself, between planned stretches, in the order
// in which the graph lists them; no back end sees them and no rewrite moves them.
#pragma once

#include "graph/node.h"

namespace plait {

enum class GraphId : uint32_t { main };

inline void expect_all_inputs(const Node& node) {
  for (size_t i = 0; i < node.input_count(); ++i)
    expect(node.has_input(i), "input {} is missing", i);
}

// Inputs: one bool, then the arguments of whichever graph it selects.
struct If {
  static constexpr const char* kName = "IF";
  static constexpr bool kInCore = true;

  GraphId then_graph{};
  GraphId else_graph{};

  static void validate(const Node& node) {
    expect_all_inputs(node);
    expect(node.has_input(0) && node.input(0).dtype == DType::boolean, "the condition is not bool");
  }
};

// Both graphs take the carried values. The condition gives one bool, and the body gives the next
// values, whose shapes may differ.
struct While {
  static constexpr const char* kName = "WHILE";
  static constexpr bool kInCore = true;

  GraphId condition{};
  GraphId body{};

  static void validate(const Node& node) {
    expect_all_inputs(node);
    expect(node.input_count() == node.output_count(), "has {} inputs but {} outputs",
           node.input_count(), node.output_count());
    for (size_t i = 0; i < node.input_count(); ++i) {
      expect(node.input(i).dtype == node.output(i).dtype, "value {} changes its type", i);
    }
  }
};

// A variable is named by a handle: an int32 with its index in the Model, which can be passed to a
// subgraph like any other value. Input: the handle.
struct ReadVariable {
  static constexpr const char* kName = "READ_VARIABLE";
  static constexpr bool kInCore = true;

  static void validate(const Node& node) {
    node.expect_operands(1);
    expect(node.input(0).dtype == DType::i32, "input 0 is not a variable");
  }
};

// Inputs: the handle and the new value. No output.
struct AssignVariable {
  static constexpr const char* kName = "ASSIGN_VARIABLE";
  static constexpr bool kInCore = true;

  static void validate(const Node& node) {
    node.expect_operands(2, 0, 0);
    expect(node.input(0).dtype == DType::i32, "input 0 is not a variable");
  }
};

using ControlOps = OpList<If, While, ReadVariable, AssignVariable>;

}  // namespace plait
