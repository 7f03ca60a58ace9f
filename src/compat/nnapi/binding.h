// One input or output of an execution.
#pragma once

#include "compat/nnapi/memory.h"
#include "graph/shape.h"

namespace plait::nnapi {

struct Binding {
  Operand type;                    // as declared, plus the dimensions that the execution gave
  std::span<std::byte> bytes;      // null if it is omitted; those of an input are only read
  std::shared_ptr<Memory> memory;  // that holds them, if any
  bool is_set = false;

  // Of an output, after the run.
  Shape shape;
  bool is_too_short = false;

  bool is_omitted() const { return bytes.data() == nullptr; }
};

}  // namespace plait::nnapi
