// A hash that never changes, since it names files in users' caches: 64-bit FNV-1a. It tells
// accidents apart, and is no defence against malice.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/format.h"

namespace plait {

inline std::string fingerprint(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return format("{:016x}", hash);
}

}  // namespace plait
