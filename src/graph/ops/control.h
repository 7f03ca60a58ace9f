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

// Each output continues an input. The sequences have no output, and lie before the stacks.
inline void expect_loop_operands(const Node& node, size_t sequences, size_t stacks) {
  expect_all_inputs(node);
  expect(node.input_count() == node.output_count() + sequences && stacks <= node.output_count(),
         "has {} inputs but {} outputs", node.input_count(), node.output_count());
  for (size_t i = 0; i < node.output_count(); ++i) {
    const size_t input = i + stacks < node.output_count() ? i : i + sequences;
    expect(node.input(input).dtype == node.output(i).dtype, "value {} changes its type", i);
  }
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

// A loop may collect results: its body gives, after the carried values, one item for each stack,
// with the same shape in every turn. The core stacks them along a new first axis, so that no Plan
// of the body depends on how many turns there have been. A loop's last inputs are what its stacks
// are after no turn, when no item can tell their shapes, and its last outputs are the stacks.

// Inputs: the carried values, then the empty stacks. Both graphs take the carried values. The
// condition gives one bool, and the body gives the next values, whose shapes may differ.
struct While {
  static constexpr const char* kName = "WHILE";
  static constexpr bool kInCore = true;

  GraphId condition{};
  GraphId body{};
  uint32_t stacks = 0;
  // So many of the last stacks join their items along those items' own first axis, whose length may
  // differ from turn to turn.
  uint32_t heaps = 0;

  size_t carried(const Node& node) const { return node.output_count() - stacks; }

  void validate(const Node& node) const {
    expect(heaps <= stacks, "has more heaps than stacks");
    expect_loop_operands(node, 0, stacks);
  }
};

// A loop with one turn for each index along the first axis of some sequences, which are equally
// long. Inputs: the carried values, the sequences, then the empty stacks. The body takes the
// carried values and an item of each sequence, which it reads where it lies.
struct Scan {
  static constexpr const char* kName = "SCAN";
  static constexpr bool kInCore = true;

  GraphId body{};
  uint32_t sequences = 1;
  uint32_t stacks = 0;

  size_t carried(const Node& node) const { return node.output_count() - stacks; }

  void validate(const Node& node) const {
    expect(sequences > 0, "has no sequence to scan");
    expect_loop_operands(node, sequences, stacks);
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

using ControlOps = OpList<If, While, Scan, ReadVariable, AssignVariable>;

}  // namespace plait
