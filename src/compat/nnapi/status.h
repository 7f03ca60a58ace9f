// Failures, as the result codes that a client sees.
#pragma once

#include <stdexcept>
#include <string>

#include "base/format.h"
#include "base/function_ref.h"
#include "plait/compat/NeuralNetworks.h"

namespace plait::nnapi {

// For the codes that plait's own Error cannot express.
class Failure : public std::runtime_error {
 public:
  Failure(ResultCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ResultCode code() const { return code_; }

 private:
  ResultCode code_;
};

template <class... Args>
void require(bool condition, ResultCode code, Pattern<Args...> pattern, const Args&... args) {
  if (!condition) throw Failure(code, format(pattern, args...));
}

template <class... Args>
void require_data(bool condition, Pattern<Args...> pattern, const Args&... args) {
  require<Args...>(condition, ANEURALNETWORKS_BAD_DATA, pattern, args...);
}

template <class... Args>
void require_state(bool condition, Pattern<Args...> pattern, const Args&... args) {
  require<Args...>(condition, ANEURALNETWORKS_BAD_STATE, pattern, args...);
}

template <class T>
T& non_null(T* pointer, const char* name) {
  if (pointer == nullptr)
    throw Failure(ANEURALNETWORKS_UNEXPECTED_NULL, format("{} is null", name));
  return *pointer;
}

// `kind` is such as "operand".
inline size_t checked_index(int64_t index, size_t count, const char* kind) {
  require_data(index >= 0 && static_cast<size_t>(index) < count,
               "there is no {} {}; there are {} in all", kind, index, count);
  return index;
}

// Whatever `work` throws becomes a code, and a line in the log that names the function.
ResultCode guarded(const char* function, FunctionRef<void()> work) noexcept;

}  // namespace plait::nnapi
