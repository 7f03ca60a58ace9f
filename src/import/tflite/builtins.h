// The names of TFLite's and circle's built-in operators. All else knows one by its name.
#pragma once

#include <cstdint>
#include <string>

#include "import/tflite/schema.h"

namespace plait::tflite {

inline constexpr int32_t kCustomCode = 32;

// Such as "CONV_2D", or "BUILTIN_300" for a code that is newer than this list.
std::string builtin_name(int32_t code, Dialect dialect);

bool is_builtin_name(std::string_view name);

}  // namespace plait::tflite
