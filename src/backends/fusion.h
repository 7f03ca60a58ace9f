// Finds the operations that can ride in a product's epilogue, and runs of element-wise operations.
#pragma once

#include "backends/backend.h"

namespace plait {

// What becomes one step: an operation, and what follows it element by element.
struct Group {
  OperationId main;
  // A product can do these two while its sums are still in registers.
  std::optional<OperationId> add;    // of `residual`, which has the product's very rows
  std::optional<OperationId> prelu;  // float, with one constant slope or one for each channel
  TensorId residual = kAbsent;
  std::optional<OperationId> pad;  // gives `residual` that shape, with more channels of zero
  // Any number of operations, each the only reader of the one before.
  std::vector<OperationId> tail;
  std::optional<OperationId> rotary;  // before an Append, of the rows that it writes
  // Operations that only rearrange what another one reads, and whose results are never written.
  std::vector<OperationId> views;

  OperationId before_tail() const { return prelu.value_or(add.value_or(main)); }
  OperationId last() const { return tail.empty() ? before_tail() : tail.back(); }
  std::vector<OperationId> operations() const;  // the main one first
  // Lists all its operations, with the operands that are left of them.
  StepInfo info(const Graph& graph, std::string kernel) const;
};

// What only some back ends can take into a group.
struct ExtraFusions {
  // Whether an operation may join the tail. None may, without it.
  bool (*continues)(const Graph& graph, const Group& group, const Operation& next) = nullptr;
  bool padded_residual = false;  // float only
  bool rotated_appends = false;
  bool adds_through_views = false;  // a float product may reach its add through reshapes
};

// Every operation of the partition is in one group. Each group stands where its last operation
// stood, so all that it reads is ready.
std::vector<Group> fuse(const Partition& partition, ExtraFusions extras = {});

}  // namespace plait
