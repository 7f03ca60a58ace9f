// Whole files, with errors that name the path and the system's reason.
#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "base/function_ref.h"
#include "base/memory.h"

namespace plait {

// A file's bytes, which no later change to it alters. They are mapped if that can be done safely
// (see mapped_file.h), and are read otherwise. A pipe is read to its end.
SharedBytes map_file(const std::string& path);
// The same for one that is open already.
SharedBytes map_file(const Descriptor& file, const std::string& path);

void write_file(const std::string& path, std::string_view content);

// Calls `edit` with the file's descriptor, while any other such call waits. Makes the file if need
// be. `edit` returns false if a system call failed.
void edit_file(const std::string& path, FunctionRef<bool(int)> edit);

// From the start of the file. Returns the count, which is less if the file ends sooner, or -1.
ssize_t read_all(int descriptor, std::span<std::byte> into);

// False if the system refuses, with the reason in errno.
bool write_all(int descriptor, std::string_view content);

}  // namespace plait
