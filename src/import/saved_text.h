// Text files as editors and shells save them.
#pragma once

#include <string>
#include <string_view>

namespace plait {

// In UTF-8, without a byte-order mark. `saved` is UTF-8, or UTF-16 after such a mark, as Windows
// PowerShell writes it. Throws invalid_model for anything else.
std::string decode_text(std::string_view saved);

// The number, from 1, of the line that comes after `before`.
size_t line_after(std::string_view before);

}  // namespace plait
