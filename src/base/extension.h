// What a file's name says of its format.
#pragma once

#include <strings.h>

#include <algorithm>
#include <string>

namespace plait {

// Each extension has its dot, and matches in any letter case.
inline bool has_extension(const std::string& path, std::initializer_list<const char*> extensions) {
  const size_t dot = path.rfind('.');
  return dot != std::string::npos && std::ranges::any_of(extensions, [&](const char* extension) {
           return strcasecmp(&path[dot], extension) == 0;
         });
}

}  // namespace plait
