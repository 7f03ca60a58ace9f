// The C boundary, which no exception crosses.
#pragma once

#include "base/error.h"
#include "base/function_ref.h"
#include "base/printable.h"
#include "nnfw.h"

namespace plait::nnfw {

// A failure with a status of its own. Any other gives ERROR or OUT_OF_MEMORY.
struct StatusError : std::runtime_error {
  StatusError(NNFW_STATUS code, const std::string& message)
      : std::runtime_error(printable(message)), status(code) {}

  NNFW_STATUS status;
};

// Calls `work`. Whatever it throws becomes a status, and a line on standard error. That line is
// also left in `message`, if there is one.
NNFW_STATUS guarded(const char* function, FunctionRef<void()> work,
                    std::string* message = nullptr) noexcept;

// `name` is the parameter's, for the message.
template <class T>
T* not_null(T* pointer, const char* name, NNFW_STATUS status = NNFW_STATUS_UNEXPECTED_NULL) {
  if (pointer == nullptr) throw StatusError(status, format("the argument '{}' is NULL", name));
  return pointer;
}

}  // namespace plait::nnfw
