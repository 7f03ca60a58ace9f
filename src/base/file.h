// Whole files, with errors that name the path and the system's reason.
#pragma once

#include <string>
#include <string_view>

#include "base/memory.h"

namespace plait {

// Maps a file read-only; a pipe is read to its end instead. An empty file gives zero bytes.
SharedBytes map_file(const std::string& path);

void write_file(const std::string& path, std::string_view content);

}  // namespace plait
