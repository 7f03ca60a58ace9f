// Shared libraries, opened for good: their code may be running, or hold threads, until exit.
#pragma once

#include <string>

namespace plait {

// The address of a symbol. Throws `io` with the loader's reason if the library cannot be opened,
// and `invalid_argument` if it lacks the symbol.
void* load_symbol(const std::string& library, const char* symbol);

// The folder of the library or program that this code was linked into.
std::string own_folder();

// The linker's hash of that library or program, as bytes. Empty if it was linked without one.
std::string_view own_build_id();

}  // namespace plait
