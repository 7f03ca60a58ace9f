// An operand as one function of the library sees it: some memory, under a shape and a layout.
#pragma once

#include <functional>
#include <variant>

#include "backends/acl/library.h"
#include "backends/backend.h"

namespace plait::acl {

struct ScratchOffset {
  size_t bytes;
};
// Makes a constant's bytes. Only binding a step asks for them.
using Contents = std::function<SharedBytes()>;

struct View {
  std::variant<TensorId, ScratchOffset, Contents> place;
  arm::TensorInfo info;
  bool is_in_place = false;  // an output that is the very tensor of the call's first input

  int64_t elements() const { return static_cast<int64_t>(info.tensor_shape().total_size()); }
  // The same elements under other dimensions, which are given outermost first.
  View reshaped(const Shape& dimensions) const;
};

// The dimensions of a tensor in the order that they are stored, outermost first.
Shape stored_shape(const Shape& shape, Layout layout);
// Whether its elements then lie in another order than in the graph.
bool is_reordered(const Shape& shape, Layout layout);

// A tensor of more than four dimensions is described as a vector.
arm::TensorInfo describe(const Tensor& tensor, Layout layout);

// A constant, stored in `layout`. If given, `contents` stands in for the tensor's own bytes.
View constant_view(const Tensor& tensor, Layout layout, Contents contents = {});

}  // namespace plait::acl
