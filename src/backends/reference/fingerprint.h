// The hash function that FarmHash calls Fingerprint64. Models depend on each of its bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace plait::reference {

// For a key of at least four bytes.
uint64_t fingerprint(std::span<const std::byte> key);

}  // namespace plait::reference
