// The operands that an operation takes, in a notation short enough for a table.
//
// A signature is one or more forms with `|` between them. A form is a letter for each input, then
// `>`, then a letter for each output. Spaces mean nothing.
//
//   T  the operation's own tensor type       t  a scalar for it: FLOAT32, FLOAT16, or else INT32
//   F  TENSOR_FLOAT32 or TENSOR_FLOAT16      f  FLOAT16 if T is float16, otherwise FLOAT32
//   I  TENSOR_INT32                          i  INT32
//   B  TENSOR_BOOL8                          b  BOOL
//   Q  an asymmetric 8-bit tensor            m  MODEL
//   W  weights: T, or per channel if T is Q  A  a bias: I if T is Q, otherwise T
//   S  TENSOR_QUANT16_SYMM                   C  TENSOR_QUANT8_SYMM
//   N  anchors: S if T is Q, otherwise T
//   R  boxes: TENSOR_QUANT16_ASYMM if T is Q, otherwise T
//   X  any tensor                            x  any operand but a MODEL
//
// After a letter, `?` lets the operand be omitted, and `*` repeats the letter as often as needed,
// once in each list. A list may end early at a `[`.
#pragma once

#include <string_view>

#include "compat/nnapi/translate/definition.h"
#include "plait/compat/NeuralNetworks.h"

namespace plait::nnapi {

// Sets of operand types, for T.
enum Types : uint32_t {
  kFloats = 1 << ANEURALNETWORKS_TENSOR_FLOAT32 | 1 << ANEURALNETWORKS_TENSOR_FLOAT16,
  kQuant8 =
      1 << ANEURALNETWORKS_TENSOR_QUANT8_ASYMM | 1 << ANEURALNETWORKS_TENSOR_QUANT8_ASYMM_SIGNED,
  kInt32 = 1 << ANEURALNETWORKS_TENSOR_INT32,
  kBool8 = 1 << ANEURALNETWORKS_TENSOR_BOOL8,
  kReals = kFloats | kQuant8,
  kNumbers = kReals | kInt32,
  kAnyType = UINT32_MAX,
};

struct Signature {
  std::string_view forms;
  uint32_t types = kAnyType;

  // For each input of the call, whether it may be omitted. Throws if the call fits no form.
  std::vector<bool> match(const Definition& definition, const Call& call) const;
};

}  // namespace plait::nnapi
