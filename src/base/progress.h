// How slow work says that it is getting on.
#pragma once

#include <functional>
#include <string_view>

namespace plait {

// The last call for each `what` has `done == total`. It may be empty.
using Progress = std::function<void(std::string_view what, size_t done, size_t total)>;

}  // namespace plait
