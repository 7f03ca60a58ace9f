// Finds the operations that can ride in a product's epilogue, for back ends that have one.
#pragma once

#include "backends/backend.h"

namespace plait {

// What becomes one step: an operation and, if it is a product, what follows it.
struct Group {
  OperationId main;
  std::optional<OperationId> add;    // of `residual`, which has the product's very shape
  std::optional<OperationId> prelu;  // float, with one constant slope or one for each channel
  TensorId residual = kAbsent;
  std::optional<OperationId> pad;    // gives `residual` that shape, with more channels of zero
  std::optional<OperationId> unary;  // comes last

  OperationId last() const { return unary.value_or(prelu.value_or(add.value_or(main))); }
  // Lists all its operations, with the operands that are left of them.
  StepInfo info(const Graph& graph, std::string kernel) const;
};

// What only some back ends can take into a group.
struct ExtraFusions {
  bool unary = false;
  bool padded_residual = false;  // float only
};

// Every operation of the partition is in one group. Each group stands where its last operation
// stood, so all that it reads is ready.
std::vector<Group> fuse(const Partition& partition, ExtraFusions extras = {});

}  // namespace plait
