// A hash that keeps up with memory, for whole models: 128-bit XXH3.
//
// It is not cryptographic. Whoever knows the seed can make two inputs collide, so use a secret one
// on what a stranger has chosen.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace plait {

class ThreadPool;

using Digest = std::array<uint64_t, 2>;

Digest digest_of(std::string_view bytes, uint64_t seed = 0);

inline Digest digest_of(std::span<const Digest> parts, uint64_t seed) {
  return digest_of({reinterpret_cast<const char*>(parts.data()), parts.size_bytes()}, seed);
}
// A digest of the digests of its parts, which the pool's threads share if there is a pool.
Digest digest_in_parts(std::string_view bytes, uint64_t seed, ThreadPool* pool);

uint64_t random_seed();

}  // namespace plait
