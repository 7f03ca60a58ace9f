// The TFLite operator for an operation, if its attributes fit one.
#pragma once

#include <variant>

#include "graph/builder.h"
#include "import/tflite/context.h"
#include "import/tflite/schema.h"

namespace plait::writer {

using tflite::Dialect;
namespace schema = tflite::schema;

// A field of an operator's options. Booleans and enumerations are bytes.
using Option = std::variant<std::monostate, uint8_t, int32_t, float, std::vector<int32_t>,
                            std::vector<float>, std::string, GraphId>;

struct Operator {
  std::string name;  // a built-in one's, such as "CONV_2D", unless it has custom options
  std::vector<TensorId> inputs;
  uint8_t options_tag = 0;
  std::vector<Option> options;  // one for each slot of the table
  std::optional<std::string> custom_options;
  int32_t version = 1;  // what its options call for; its types may call for a later one
};

// It adds the constants that the operator needs, such as lists in int32. Types and ranks are for
// kernels.h to judge.
std::optional<Operator> operator_for(const Operation& operation, GraphBuilder& builder);

// These two are written as the cheaper operator, which more delegates take.
bool is_mere_reshape(const Node& transpose);
bool is_mere_slice(const Gather& op, const Node& node);

// Null unless TFLite's operators can apply it.
std::optional<tflite::FusedActivation> fused_form(Activation clamp);
// Null unless one of TFLite's two paddings slides a window along all those axes in the same way.
std::optional<tflite::Padding> padding_form(std::initializer_list<SlidingAxis> axes);

}  // namespace plait::writer
