// What the translators of attention share.
#pragma once

#include "import/onnx/context.h"

namespace plait::onnx {

// From [batch, heads, tokens, size] to [batch, tokens, heads * size].
Value with_heads_merged(Value x);
// The mask, with the keys beyond its end masked out.
Value covering_keys(Value mask, Value keys);

// An Attention and its operands, under construction.
struct AttentionDraft {
  Attention op;
  Values inputs;

  // A scale of zero stands for the usual one.
  AttentionDraft(Value queries, Value keys, Value values, float scale);

  // Booleans say which keys count, and floats are added. It may be left out.
  void add_mask(Value mask);
  // Other floats than float32 are computed in that.
  Value emitted() const;
};

}  // namespace plait::onnx
