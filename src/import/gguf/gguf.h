// A GGUF file holds only weights and settings. This builds the graph that they are for.
//
// The graph takes `tokens`, int32 [count], and `position`, int32 [1], which is that of the first
// among all that it has been given. It gives `logits`, float32 [1, vocabulary], for the last. Its
// variables are the caches of keys and values, float16 [1, heads, capacity, size], and may be given
// any capacity.
#pragma once

#include "graph/model.h"

namespace plait::gguf {

inline constexpr const char* kFormat = "GGUF";
// The capacity, unless the model was trained for less or a Decoder chooses another.
inline constexpr int64_t kUsualContext = 4096;

Model read_model(const SharedBytes& bytes);

}  // namespace plait::gguf
