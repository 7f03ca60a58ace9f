// The one error type. Its message names the cause and, where there is one, the remedy.
#pragma once

#include <stdexcept>
#include <string>

#include "base/format.h"

namespace plait {

// The values are those of plait_status.
enum class ErrorCode {
  invalid_argument = 1,
  io = 2,
  invalid_model = 3,
  unsupported = 4,
  out_of_memory = 5,
  run_failed = 6,
  cancelled = 7,
};

class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

template <class... Args>
[[noreturn, gnu::cold]] void fail(ErrorCode code, Pattern<Args...> pattern, const Args&... args) {
  throw Error(code, format(pattern, args...));
}

// Calls `work`. If that fails, the message gains what `where()` returns as a prefix.
template <class Where, class Work>
decltype(auto) with_context(const Where& where, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", where(), error.what());
  }
}

}  // namespace plait
