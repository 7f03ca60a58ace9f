// OrtEnv: where warnings go, and the threads of sessions that have none of their own.
#pragma once

#include <string>

namespace plait::ort {

struct Logger {
  using Function = void (*)(void* user_data, int severity, const char* category, const char* id,
                            const char* location, const char* message);
  static constexpr int kWarning = 2;

  int least_severity = kWarning;
  std::string id;
  Function function = nullptr;  // null stands for standard error
  void* user_data = nullptr;

  void warn(const std::string& message) const;
};

struct ThreadingOptions {
  int threads = 0;
};

struct Environment {
  Logger logger;
  ThreadingOptions threading;
};

}  // namespace plait::ort
