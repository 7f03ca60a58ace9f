// The constants of a product, in the types and the order that the library takes.
#pragma once

#include "backends/acl/view.h"

namespace plait::acl {

// Whether 8-bit weights can be the library's, which allows a zero point only beside a single scale.
bool fit_the_library(const Tensor& weights);

// How many 8-bit weights are the lowest of their type.
int64_t count_lowest(const Tensor& weights);

// The weights as float32 or int8, like x. Element i of `shape`, which has as many, is the one at
// `offset_of(position_of(i), strides)` in the graph.
View weights_view(const Node& node, const Shape& shape, const Coordinates& strides, Layout layout);

// As float32 or int32; zeros if there is none.
View bias_view(const Node& node, int64_t channels, Layout layout);

}  // namespace plait::acl
