// The C boundary, which no exception crosses.
#pragma once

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

}  // namespace plait
