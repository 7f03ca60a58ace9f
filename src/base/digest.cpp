#include "base/digest.h"

#include <unistd.h>

#include <chrono>
#include <vector>

#include "base/arithmetic.h"
#include "base/thread_pool.h"

namespace plait {

// From digest_unit.cpp. They give the same result.
Digest baseline_digest(const char* bytes, size_t size, uint64_t seed);
Digest avx2_digest(const char* bytes, size_t size, uint64_t seed);

Digest digest_of(std::string_view bytes, uint64_t seed) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) return avx2_digest(bytes.data(), bytes.size(), seed);
#endif
  return baseline_digest(bytes.data(), bytes.size(), seed);
}

Digest digest_in_parts(std::string_view bytes, uint64_t seed, ThreadPool* pool) {
  constexpr size_t kPartBytes = 256 << 10;
  if (bytes.size() < 2 * kPartBytes) return digest_of(bytes, seed);
  std::vector<Digest> parts(divide_up(bytes.size(), kPartBytes));
  Crew crew = pool != nullptr ? Crew(*pool) : Crew();
  crew.for_each(parts.size(), [&](size_t i, int /*thread*/) {
    parts[i] = digest_of(bytes.substr(i * kPartBytes, kPartBytes), seed);
  });
  return digest_of(parts, seed);
}

uint64_t random_seed() {
  uint64_t seed = 0;
  if (getentropy(&seed, sizeof seed) == 0) return seed;
  return std::chrono::steady_clock::now().time_since_epoch().count();
}

}  // namespace plait
