// The files of page/, which the build embeds.
#pragma once

#include <string_view>

namespace plait {

// By name, such as "page.css". Empty if there is no such file.
std::string_view page_file(std::string_view file);

}  // namespace plait
