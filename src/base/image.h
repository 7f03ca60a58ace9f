// A plain value as the bytes that a binary file holds.
#pragma once

#include <string_view>

namespace plait {

template <class T>
std::string_view image_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace plait
