// Which types, scales and ranks LiteRT's kernels take, and from which version of each operator on.
#pragma once

#include "export/tflite/operators.h"

namespace plait::writer {

// The operation's operator, with its version, if there is a kernel for it.
std::optional<Operator> runnable_operator(const Operation& operation, GraphBuilder& builder,
                                          Dialect dialect);

// Whether a product of floats, or a look-up, reads those weights as they are stored. `axis` is that
// of the output channels, or of the rows.
bool suits_hybrid_kernels(const Tensor& weights, size_t axis);
// Whether a packed matrix has the blocks that those kernels need. Its numbers may still not fit.
bool may_stay_packed(const Tensor& packed);

}  // namespace plait::writer
