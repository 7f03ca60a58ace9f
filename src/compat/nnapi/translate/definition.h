// A model as an NNAPI client spells it: plain data, in that interface's own codes.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/memory.h"

namespace plait::nnapi {

struct Definition;

struct Operand {
  enum class Source : uint8_t { computed, input, constant, omitted, model };

  int32_t code = 0;
  // A dimension of 0 is unknown, and so is the rank of a tensor without any.
  std::vector<uint32_t> dimensions;
  float scale = 0;
  int32_t zero_point = 0;
  uint32_t channel_dimension = 0;
  std::vector<float> channel_scales;

  Source source = Source::computed;
  SharedBytes value;                        // of a constant; need not be aligned
  std::shared_ptr<const Definition> model;  // of a MODEL
};

// One use of an operation, on operands of its Definition.
struct Call {
  int32_t code = 0;
  bool is_extension = false;  // the code is one of neurun's OperationTypeEx
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> outputs;
};

struct Definition {
  std::vector<Operand> operands;
  std::vector<Call> calls;      // as they were added, which is how errors and rules number them
  std::vector<uint32_t> order;  // of `calls`, such that each comes after those that it reads from
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> outputs;
};

}  // namespace plait::nnapi
