// What the compatibility libraries say. All of it goes to standard error.
#pragma once

#include <new>

#include "base/format.h"
#include "compat/neurun/settings.h"

namespace plait::neurun {

// Whether the log is on or not.
void report(std::string_view message) noexcept;

// Says why a function of a C API fails, and returns its `status`.
template <class Status>
Status reported(Status status, const char* function, const char* cause) noexcept {
  try {
    report(format("{}: {}", function, cause));
  } catch (const std::bad_alloc&) {
    report(cause);
  }
  return status;
}

class Log {
 public:
  explicit Log(const Settings& settings) : is_on_(settings.flag("ENABLE_LOG")) {}

  bool is_on() const { return is_on_; }

  template <class... Args>
  void operator()(Pattern<Args...> pattern, const Args&... args) const {
    if (is_on_) report(format(pattern, args...));
  }

 private:
  bool is_on_;
};

}  // namespace plait::neurun
