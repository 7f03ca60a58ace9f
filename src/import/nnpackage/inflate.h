// DEFLATE (RFC 1951) and the checksum that zip archives pair it with.
#pragma once

#include <cstdint>

#include "base/memory.h"

namespace plait::nnpackage {

// Throws invalid_model unless the stream is sound and gives exactly `size` bytes.
AlignedBytes inflate(std::span<const std::byte> stream, size_t size);

uint32_t crc32(std::span<const std::byte> bytes);

}  // namespace plait::nnpackage
