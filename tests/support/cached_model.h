// A decoder's step whose keys are a cache in a variable.
#pragma once

#include "runtime/session.h"

namespace plait::test {

inline constexpr int64_t kCacheDepth = 16;

// Its inputs are a token and its position. It writes the token into the cache, and gives the
// token's attention over all positions so far. The signature "peek" gives the whole cache.
Model cached_model(int64_t capacity);

// Runs it on the made-up token of that position. Returns what is wrong with the result, or "".
std::string faults_at_position(Session& session, int32_t position, Observer* observer = nullptr);

// What the cache holds after so many positions.
Tensor cache_after(int64_t positions, int64_t capacity);

}  // namespace plait::test
