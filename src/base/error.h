// The one error type. Its message names the cause and, where there is one, the remedy.
// It may repeat names from a model, so it is always made printable: see base/printable.h.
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
  // The message may go on in indented lines, as a list does.
  Error(ErrorCode code, const std::string& message);

  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

namespace detail {

[[noreturn]] void throw_line(ErrorCode code, const std::string& line);
[[noreturn]] void throw_within(const std::string& context, const Error& error);

}  // namespace detail

// The message is one line, whatever the arguments hold.
template <class... Args>
[[noreturn, gnu::cold]] void fail(ErrorCode code, Pattern<Args...> pattern, const Args&... args) {
  detail::throw_line(code, format(pattern, args...));
}

// Calls `work`. If that fails, the message gains what `where()` returns as a prefix.
template <class Where, class Work>
decltype(auto) with_context(const Where& where, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    detail::throw_within(format("{}", where()), error);
  }
}

}  // namespace plait
