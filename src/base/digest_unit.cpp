// Compiled once for each instruction set, as the function PLAIT_DIGEST.

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/digest.h"

namespace plait {

Digest PLAIT_DIGEST(const char* bytes, size_t size, uint64_t seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, seed);
  return {hash.low64, hash.high64};
}

}  // namespace plait
