// The operations that the plug-ins take. `refuse` judges one whatever its shapes, and `write` gives
// its Recipe once they are known. One without a `refuse` is taken in float32 and int8.
#pragma once

#include "backends/acl/functions.h"
#include "backends/acl/recipe.h"

namespace plait::acl {

using Refusal = std::optional<std::string>;

inline constexpr const char* kNoFunction = "has no function for it";

Refusal unless_float32_or_int8(const Node& node);

// products.cpp
Refusal refuse(const Conv& op, const Node& node);
Refusal refuse(const FullyConnected& op, const Node& node);
Refusal refuse(const TransposeConv& op, const Node& node);
void write(const Conv& op, Recipe& recipe);
void write(const FullyConnected& op, Recipe& recipe);
void write(const TransposeConv& op, Recipe& recipe);

// elementwise.cpp
Refusal refuse(const Unary& op, const Node& node);
Refusal refuse(const Binary& op, const Node& node);
Refusal refuse(const Convert& op, const Node& node);
void write(const Unary& op, Recipe& recipe);
void write(const Binary& op, Recipe& recipe);
void write(const Convert& op, Recipe& recipe);
// The activation as products take it, or none if they cannot.
arm::ActivationLayerInfo fused(Activation activation, const Tensor& output);
// Applies the activation to the output, in place, unless that would change nothing.
void clamp_output(Activation activation, Recipe& recipe);

// images.cpp
Refusal refuse(const Pool& op, const Node& node);
Refusal refuse(const ResizeNearest& op, const Node& node);
void write(const Pool& op, Recipe& recipe);
void write(const Resize& op, Recipe& recipe);
void write(const ResizeNearest& op, Recipe& recipe);
arm::PadStrideInfo pads_and_strides(const SlidingAxis& height, const SlidingAxis& width);

// reductions.cpp
Refusal refuse(const Reduce& op, const Node& node);
void write(const Reduce& op, Recipe& recipe);
void write(const Softmax& op, Recipe& recipe);

// movement.cpp
Refusal refuse(const Pad& op, const Node& node);
void write(const Reshape& op, Recipe& recipe);
void write(const Concat& op, Recipe& recipe);
void write(const Pad& op, Recipe& recipe);

}  // namespace plait::acl
