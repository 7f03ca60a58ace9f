// How a datum passes into or out of a subgraph, which takes and gives only tensors: as itself, or
// as the two tensors of a packed sequence.
#pragma once

#include "import/onnx/sequence.h"

namespace plait::onnx {

using Data = std::vector<Datum>;

struct Passage {
  enum class Kind : uint8_t { tensor, sequence, optional };

  Kind kind = Kind::tensor;
  Rank rank;  // of the tensor, or of the items

  static Passage of(const Datum& datum);
  // The one that suits both. A tensor can pass as an optional.
  Passage shared_with(const Passage& other) const;

  Values tensors(const Datum& datum, Emitter& here) const;
  // Takes its tensors off the front of `passed`.
  Datum restore(std::span<const Value>& passed) const;
};

// For where only tensors may be.
Values as_tensors(std::span<const Datum> data);

}  // namespace plait::onnx
