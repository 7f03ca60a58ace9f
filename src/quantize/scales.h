// The scale and zero point of each activation that an integer operation touches.
#pragma once

#include "graph/graph.h"
#include "quantize/range.h"

namespace plait::quantize {

using Scales = IdVector<TensorId, Quantization>;
using OperationSet = IdVector<OperationId, bool>;

// The activations that moves connect share a scale, which covers all their ranges. One whose scale
// is prescribed keeps it, and is converted where it joins others. One whose range is not finite
// gets none.
Scales choose_scales(const Graph& graph, const IdVector<TensorId, Range>& ranges,
                     const OperationSet& integers, DType dtype);

// Whether an integer operation would work at those scales. It does not if it would erase one
// operand beside another, as beside a mask of huge numbers, or if XNNPACK would refuse its
// multipliers.
bool suits_scales(const Graph& graph, const Operation& operation,
                  const IdVector<TensorId, Range>& ranges, const Scales& scales, DType dtype);

}  // namespace plait::quantize
