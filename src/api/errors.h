// The C boundary, which no exception crosses.
#pragma once

#include <vector>

#include "base/error.h"
#include "base/function_ref.h"
#include "plait/plait.h"

namespace plait {

// Calls `work`. Whatever it throws becomes a status and this thread's last error.
plait_status guarded(FunctionRef<void()> work) noexcept;

// `name` is the parameter's, for the message.
template <class T>
T* not_null(T* pointer, const char* name) {
  if (pointer == nullptr) fail(ErrorCode::invalid_argument, "the argument '{}' is NULL", name);
  return pointer;
}

inline std::vector<std::string> names_from(const char* const* names, size_t count,
                                           const char* parameter) {
  std::vector<std::string> copies(count);
  for (size_t i = 0; i < count; ++i) copies[i] = not_null(not_null(names, parameter)[i], parameter);
  return copies;
}

}  // namespace plait
